package engine

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/profiles"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Assessment is the answer of Assess.
type Assessment struct {
	Remarks
	Nodes      []NodeFit // the candidates that exist, in their order
	Hold       *Hold     // the one that the pod claims
	Unmodelled []string
}

// NodeFit is how one candidate fares, in brief.
type NodeFit struct {
	Name string
	// Reasons are kube-scheduler's, and nil if the pod fits.
	Reasons []string
	// Held says that it would fit but for holds.
	Held  bool
	Score int64 // of a node that fits
}

// Assess judges each candidate for one admitted pod that a scheduler has in hand.
// If no profile has that scheduler's name, it is taken for kube-scheduler as it comes.
func (s *Snapshot) Assess(ctx context.Context, q Question) (*Assessment, error) {
	if len(q.Objects) != 1 || manifest.KindOf(q.Objects[0]) != manifest.Pod || len(q.Candidates) == 0 {
		return nil, words.Errorf("give exactly one Pod, and at least one candidate node")
	}
	q.Admitted, q.Stored, q.Replicas = true, nil, nil
	ss, r, err := s.open(q)
	if err != nil {
		return nil, err
	}
	r.options.NoPreemption, r.options.AnyTwin = true, true
	if scheduler := r.pods[0].Template.Spec.SchedulerName; r.options.Profile == nil && r.options.Profiles[scheduler] == nil {
		r.options.Profile = profiles.Stock
	}
	answer := &Assessment{Remarks: ss.Remarks, Nodes: make([]NodeFit, 0, len(q.Candidates))}
	var unscheduled error
	err = r.decide(ctx, func(_ int, attempt *schedule.Attempt) bool {
		if attempt.Plan == nil {
			unscheduled = words.Errorf("no scheduler would consider %s: %s", words.Pod(attempt.Pod), words.Worded(attempt.Message))
		} else {
			answer.judge(r.fork, attempt, q.Candidates, sets.New(q.Victims...))
		}
		return false
	})
	return answer, cmp.Or(err, unscheduled)
}

func (a *Assessment) judge(fork *cluster.Fork, attempt *schedule.Attempt, candidates []string, doomed sets.Set[string]) {
	s, plan := attempt.View, attempt.Plan
	a.Hold, a.Unmodelled = attempt.Hold, attempt.Unmodelled
	totals := make([]int64, 64*s.Words())
	if attempt.Feasible > 0 {
		plan.Scores(func(n cluster.NodeID, _ rules.Rule, score int64) { totals[n] += score })
	}
	failing := map[int]cluster.NodeID{} // by position
	victims := map[cluster.NodeID][]*cluster.Pod{}
	for _, name := range candidates {
		n, exists := s.NodeNamed(name)
		if !exists {
			continue
		}
		fit := NodeFit{Name: name, Score: totals[n]}
		if !plan.Feasible().Has(n) {
			fit.Reasons = plan.Reasons(n, attempt.Namer())
			if victims[n] = victimsOn(s.Node(n), attempt.Shape().Priority, doomed); victims[n] != nil {
				fit.Reasons = without(plan, n, victims[n]).Reasons(attempt.Namer())
			}
		}
		if fit.Reasons != nil {
			failing[len(a.Nodes)] = n
		}
		a.Nodes = append(a.Nodes, fit)
	}
	if len(failing) == 0 || !s.HasHolds() {
		return
	}

	// Ask again without the holds that may be to blame.
	held := fork.Freeze()
	bare := held.Fork()
	if plan.FailsFromAfar() {
		for _, hold := range held.Holds() {
			bare.DeletePod(hold.Path)
		}
	}
	for _, n := range failing {
		for _, pod := range held.Node(n).Pods {
			if pod.Hold != nil {
				bare.DeletePod(pod.Path)
			}
		}
	}
	plan = rules.Compile(bare.View(), attempt.Profile(), attempt.Admitted(), attempt.Shape())
	defer plan.Release()
	feasible := plan.Filter(attempt.Pod, nil)
	for i, n := range failing {
		a.Nodes[i].Held = feasible.Has(n) || victims[n] != nil && without(plan, n, victims[n]).Fits()
	}
}

func victimsOn(node *cluster.Node, priority int32, doomed sets.Set[string]) (victims []*cluster.Pod) {
	for _, pod := range node.Pods {
		if len(doomed) > 0 && pod.Priority < priority && pod.Hold == nil && doomed.Has(pod.UID()) {
			victims = append(victims, pod)
		}
	}
	return victims
}

func without(plan *rules.Plan, n cluster.NodeID, victims []*cluster.Pod) *rules.Trial {
	trial := plan.Try(n)
	trial.Remove(victims...)
	return trial
}
