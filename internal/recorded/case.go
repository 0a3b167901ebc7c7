// Package recorded holds Berth's what-ifs to what a real cluster did. test/controllers
// makes the cases on a control plane, and this package's test replays the kept ones
// without one.
package recorded

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// Case is a cluster, something that was done to it, and what came of that.
type Case struct {
	// Shows names the behaviours that the real cluster showed.
	Shows []string `json:"shows,omitempty"`
	// Scenario is how test/controllers makes the case again.
	Scenario json.RawMessage `json:"scenario,omitempty"`
	Action   Action          `json:"action"`
	// Outcomes are the real cluster's. There are several if timing decides.
	Outcomes []Outcome `json:"outcomes"`
	// Cluster is the export that was taken just before the action.
	Cluster []json.RawMessage `json:"cluster"`
}

// Disagreement is an answer of Berth's that the real cluster did not give.
type Disagreement struct {
	// Aspect is the gravest way in which it differs from the nearest real outcome.
	Aspect Aspect
	Berth  Answer
	Real   []Outcome
}

func (d *Disagreement) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "in %s, %s\n  Berth: %s", d.Berth.Asked, d.Aspect, d.Berth.Outcome)
	for _, outcome := range d.Real {
		fmt.Fprintf(&text, "\n  real:  %s", outcome)
	}
	return text.String()
}

// Check asks Berth, each of whose answers must be one of the outcomes. A yes must hold in
// all. If not, the error is a [*Disagreement].
func (c *Case) Check(ctx context.Context) error {
	answers, err := c.Ask(ctx)
	if err != nil {
		return err
	}
	for _, answer := range answers {
		if aspect := c.compare(answer.Outcome); aspect != Same {
			return &Disagreement{aspect, answer, c.Outcomes}
		}
	}
	return nil
}

func (c *Case) compare(answer Outcome) (nearest Aspect) {
	for _, outcome := range c.Outcomes {
		aspect := answer.Compare(outcome)
		if aspect == FalseYes {
			return aspect
		}
		nearest = max(nearest, aspect)
	}
	return nearest
}
