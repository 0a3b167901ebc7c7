// Package explain gives an account of one decision, from the conditions of its
// plan: how many nodes each leaves, which of them cannot hold together, and how
// each node fares.
package explain

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
)

// Clause is one condition on a pod's node.
type Clause struct {
	Rule rules.Rule
	Path string // in the submitted object; empty if the cluster imposes it
	Text string // what a node must have
}

// Account is why a decision came out as it did.
type Account struct {
	// Summary is the gist, in one sentence.
	Summary string
	// Nodes that fit come first, the chosen one and then by score; then the
	// others, nearest misses first.
	Nodes     []NodeVerdict
	Groups    []Group
	Funnel    []Step
	Conflicts []Conflict
	// Limits names each bound that a search reached.
	Limits []string
}

// Options say how much to list.
type Options struct {
	// MaxNodes bounds Nodes and Groups. Zero means no bound.
	MaxNodes int
	// Only, if set, is the only node to list besides the chosen one.
	Only string
	// Locate turns a path in the pod into one in the submitted object.
	Locate func(string) string
}

// subject is a decision under examination.
type subject struct {
	*schedule.Attempt
	Options
	conditions []*rules.Condition
	misses     []*Miss
}

// Of accounts for an attempt and its Misses, before its batch goes on.
func Of(attempt *schedule.Attempt, misses []*Miss, options Options) Account {
	s := &subject{Attempt: attempt, Options: options, misses: misses}
	var a Account
	if attempt.Plan != nil {
		s.conditions = attempt.Plan.Conditions()
		a = Account{Nodes: s.nodes(), Groups: s.groups(), Funnel: s.funnel()}
		if attempt.Feasible == 0 && attempt.Considered > 0 {
			a.Conflicts, a.Limits = s.conflicts()
		}
	}
	a.Summary = s.summary(&a).For(s.Namer())
	return a
}

func (s *subject) clause(c *rules.Condition) Clause { return s.worded(c.Rule, s.pathOf(c), c.Text) }

func (s *subject) worded(rule rules.Rule, path string, text words.Text) Clause {
	return Clause{rule, words.FieldFor(s.Namer(), path), text.For(s.Namer())}
}

// pathOf returns where the submitted object asks for a condition.
func (s *subject) pathOf(c *rules.Condition) string {
	switch {
	case c.Path == "":
		return ""
	case slices.ContainsFunc(s.Injections(), func(i admit.Injection) bool { return i.By == "RuntimeClass" && i.Path == c.Path }):
		return s.Locate("spec.runtimeClassName")
	}
	return s.Locate(c.Path)
}

func (s *subject) nodeName(n cluster.NodeID) string {
	return words.Node(s.View.Node(n).Name).For(s.Namer())
}
