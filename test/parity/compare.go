package parity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/test/internal/peer"
)

// Disagreement is an answer of Berth's that is not kube-scheduler's.
type Disagreement struct {
	// Aspect is what differs, such as "scores". Shrinking holds it fixed.
	Aspect string
	Detail string
}

func (d *Disagreement) Error() string { return d.Aspect + ": " + d.Detail }

func differ(aspect string, berth, scheduler any) error {
	return &Disagreement{aspect, fmt.Sprintf("\n  Berth:          %v\n  kube-scheduler: %v", berth, scheduler)}
}

func inQueueOrder(pods []*corev1.Pod) []*corev1.Pod {
	return slices.SortedStableFunc(slices.Values(pods), func(a, b *corev1.Pod) int {
		return cmp.Compare(corev1helpers.PodPriority(b), corev1helpers.PodPriority(a))
	})
}

var outcomeNames = map[engine.Outcome]string{
	engine.Placed:        "placed",
	engine.Unschedulable: "unschedulable",
	engine.Preempts:      "preempts",
	engine.Rejected:      "rejected",
	engine.Gated:         "gated",
	engine.NoScheduler:   "no scheduler",
}

// asScheduled leaves out what happens to a pod once kube-scheduler is done with it.
func asScheduled(d *engine.Decision) *engine.Decision {
	if d.Outcome != engine.CannotStart {
		return d
	}
	bound := *d
	bound.Outcome, bound.Node = engine.Placed, d.BoundNode
	if d.Preemption != nil {
		bound.Outcome, bound.Node = engine.Preempts, ""
	}
	return &bound
}

func outcomeOf(v *peer.Verdict) engine.Outcome {
	switch {
	case v.NoProfile:
		return engine.NoScheduler
	case v.Gated:
		return engine.Gated
	case v.Nominated != "", len(v.Feasible) > 0:
		return engine.Placed
	case len(v.Preemption.Victims) > 0:
		return engine.Preempts
	}
	return engine.Unschedulable
}

func compareDecision(d *engine.Decision, v *peer.Verdict) error {
	if want := outcomeOf(v); d.Outcome != want {
		return differ("outcome",
			[]any{outcomeNames[d.Outcome], d.Node, d.Message, d.Preemption, d.PreemptionMessage},
			[]any{outcomeNames[want], v.Nominated, v.Message, v.Preemption})
	}
	switch d.Outcome {
	case engine.Placed:
		return compareChoice(d, v)
	case engine.Unschedulable, engine.Preempts:
		if v.Errors != nil { // which node the scheduler comes to first is a matter of chance
			if !slices.Contains(v.Errors, d.Message) {
				return differ("error", d.Message, v.Errors)
			}
			return nil
		}
		if d.Message != v.Message && d.BoundNode == "" {
			return differ("message", d.Message, v.Message)
		}
		return comparePreemption(d, v.Preemption)
	}
	return nil
}

func compareChoice(d *engine.Decision, v *peer.Verdict) error {
	chosen, fits := v.Feasible[d.Node]
	switch {
	case v.Nominated != "":
		if d.Node != v.Nominated {
			return differ("nominated node", d.Node, v.Nominated)
		}
	case !fits:
		return differ("chosen node", d.Node, v.Rejected[d.Node])
	case d.Feasible != len(v.Feasible):
		return differ("feasible nodes", d.Feasible, len(v.Feasible))
	case chosen.Total != v.Top():
		return differ("top score", fmt.Sprint(d.Node, ", which kube-scheduler gives ", chosen.Total), v.Top())
	}
	return nil
}

func comparePreemption(d *engine.Decision, want peer.Preemption) error {
	if d.Outcome == engine.Unschedulable {
		if d.PreemptionMessage != want.Message && !want.Broken {
			return differ("preemption message", d.PreemptionMessage, want.Message)
		}
		return nil
	}
	if victims, tied := want.Victims[d.Preemption.Node]; !tied || !slices.Equal(d.Preemption.Victims, victims) {
		return differ("victims", *d.Preemption, want.Victims)
	}
	return nil
}

func compareNodes(nodes []engine.NodeVerdict, v *peer.Verdict) error {
	if v.Nominated != "" || v.Errors != nil {
		return nil // the scheduler did not look at every node, and scored none
	}
	if want := len(v.Feasible) + len(v.Rejected); len(nodes) != want {
		return differ("nodes", len(nodes), want)
	}
	for _, compare := range []func(*engine.NodeVerdict, *peer.Verdict) error{compareRejection, compareScores} {
		for i := range nodes {
			if err := compare(&nodes[i], v); err != nil {
				return fmt.Errorf("node %s: %w", nodes[i].Name, err)
			}
		}
	}
	return nil
}

func compareRejection(node *engine.NodeVerdict, v *peer.Verdict) error {
	var got peer.Rejection
	if len(node.Rejections) > 0 {
		got = peer.Rejection{Plugin: string(node.Rejections[0].Rule), Reasons: node.Rejections[0].Reasons}
	}
	// The scheduler lists extended resources in a map's order.
	want := v.Rejected[node.Name]
	if got.Plugin != want.Plugin || !slices.Equal(slices.Sorted(slices.Values(got.Reasons)), slices.Sorted(slices.Values(want.Reasons))) {
		return differ("first rejection", got, want)
	}
	return nil
}

// compareScores takes a plugin that is silent to have given zero.
func compareScores(node *engine.NodeVerdict, v *peer.Verdict) error {
	got, want := map[string]int64{}, map[string]int64{}
	for rule, score := range node.Scores {
		if score != 0 {
			got[string(rule)] = score
		}
	}
	for plugin, score := range v.Feasible[node.Name].ByPlugin {
		if score != 0 {
			want[plugin] = score
		}
	}
	if !maps.Equal(got, want) {
		return differ("scores", got, want)
	}
	if total := v.Feasible[node.Name].Total; node.Total != total {
		return differ("total", node.Total, total)
	}
	return nil
}
