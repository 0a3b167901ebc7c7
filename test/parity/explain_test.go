package parity_test

import (
	"flag"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/test/parity"
	"github.com/berthproject/berth/test/parity/internal/generate"
)

var clusters = flag.Uint64("clusters", 80, "how many generated clusters to check explanations on")

// inquiry is one question of a generated case, with Berth's explanation.
type inquiry struct {
	*testing.T
	parity.Moment
	seed   uint64
	pods   []*corev1.Pod
	answer *engine.Explanation
	seen   map[string]int
}

func (q *inquiry) failf(format string, args ...any) {
	q.Helper()
	q.Errorf("seed %d, %s\n\t%s", q.seed, q.answer.Summary, fmt.Sprintf(format, args...))
	if q.seen["failure"]++; q.seen["failure"] == 10 {
		q.FailNow()
	}
}

func (q *inquiry) must(err error) {
	q.Helper()
	if err != nil {
		q.Fatalf("seed %d: %v", q.seed, err)
	}
}

// eachInquiry checks every generated question, and then that the checks saw each
// of some events.
func eachInquiry(t *testing.T, detail engine.Detail, check func(*inquiry), events ...string) {
	var judge parity.Judge
	defer judge.Close()
	q := &inquiry{T: t, seen: map[string]int{}}
	visit := func(m parity.Moment, pods []*corev1.Pod) {
		question := m.Question(pods...)
		question.Detail = detail
		answer, err := m.Snapshot().Explain(t.Context(), question)
		q.must(err)
		q.Moment, q.pods, q.answer = m, pods, answer
		check(q)
	}
	for q.seed = *seed; q.seed < *seed+*clusters; q.seed++ {
		if *deviceShare < 100 {
			q.must(judge.Walk(generate.Case(q.seed), visit))
		}
		if *deviceShare == 100 || q.seed%5 == 0 {
			q.must(judge.Walk(generate.WithDevices(q.seed), visit))
		}
	}
	t.Logf("exercised: %v", q.seen)
	for _, event := range events {
		if q.seen[event] == 0 {
			t.Errorf("never exercised: %s", event)
		}
	}
}

func TestAccountsAddUp(t *testing.T) {
	eachInquiry(t, engine.Detail{}, func(q *inquiry) {
		d, left, grouped := q.answer.Decision, q.answer.Decision.Considered, 0
		for _, step := range q.answer.Funnel {
			if step.Remaining > min(left, step.Alone) || step.Text == "" {
				q.failf("after %d nodes comes the step %+v", left, step)
			}
			left = step.Remaining
		}
		for _, group := range q.answer.Groups {
			grouped += group.Count
		}
		if left != d.Feasible || grouped != d.Considered-d.Feasible {
			q.failf("%d of %d nodes fit, but the funnel leaves %d and the groups have %d", d.Feasible, d.Considered, left, grouped)
		}
		for _, node := range q.answer.Nodes {
			for _, rejection := range node.Rejections {
				if q.seen["rejection"]++; len(rejection.Facts) == 0 {
					q.failf("%s: no fact behind %+v", node.Name, rejection)
				}
			}
		}
		if unfit := d.Considered > 0 && d.Feasible == 0; unfit != (len(q.answer.Conflicts) > 0) {
			q.failf("%d nodes fit, and there are %d conflicts", d.Feasible, len(q.answer.Conflicts))
		}
	}, "rejection")
}
