package schedule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Outcome is what becomes of a pod.
type Outcome int

// The outcomes.
const (
	Placed        Outcome = iota + 1
	Unschedulable         // no node fits
	Preempts              // no node fits until others are evicted
	Rejected              // by validation or admission
	Gated
	NoScheduler
	Withdrawn      // it had a node, but its all-or-nothing batch failed
	CannotStart    // it gets a node, and does not start there
	NotCreated     // its controller does not make it
	WaitsForPerson // likewise, until somebody steps in
)

// Decision is what would become of one pod. Replicas share its slices. Its texts
// are worded for the batch's namer; Pod, Workload and Node are as the inventory has them.
type Decision struct {
	Pod      string // "namespace/name"
	Workload manifest.Key
	Outcome  Outcome
	Node     string // empty unless Placed
	Message  string // in Kubernetes' words; empty if Placed

	// BoundNode is the node of a pod that CannotStart.
	BoundNode string

	Considered, Feasible int
	Reasons              []rules.ReasonCount // when no node fits

	Preemption *Preemption // nil unless it gets its node so
	// PreemptionMessage says, in kube-scheduler's words, why evictions would not help.
	PreemptionMessage string

	Hold *Hold // the one that it claims, or that was made for it

	Devices []Device // those of its ResourceClaims, on the node that it gets

	QOSClass   corev1.PodQOSClass
	Injected   []Injection
	Warnings   []string
	Unmodelled []string
	// Unknowns are those of the unmodelled that the question does not accept.
	Unknowns []verdict.Cause
}

// Injection is a value that admission put in a pod.
type Injection struct {
	By    string // the admission plugin or, if it is learnt, whoever is thought to set it
	Path  string // in the pod
	Value string
	// ShownBy is the live pod from which it is learnt, or empty.
	ShownBy string
}

func wordInjections(namer words.Namer, injections []admit.Injection) (worded []Injection) {
	worded = slices.Grow(worded, len(injections))
	for _, i := range injections {
		injection := Injection{By: i.By, Path: words.FieldFor(namer, i.Path), Value: i.Value.For(namer)}
		if i.Source != nil {
			injection.By = i.Source.Who.For(namer)
		}
		if i.Source != nil && i.Source.Pod != "" {
			injection.ShownBy = words.Pod(i.Source.Pod).For(namer)
		}
		worded = append(worded, injection)
	}
	return worded
}

// ShareWith gives up the decision's own reasons for another's, if they are equal, as those
// of replicas that fit nowhere are.
func (d *Decision) ShareWith(other *Decision) {
	if d.Message == other.Message && d.PreemptionMessage == other.PreemptionMessage && slices.Equal(d.Reasons, other.Reasons) {
		d.Message, d.PreemptionMessage, d.Reasons = other.Message, other.PreemptionMessage, other.Reasons
	}
}

// HasNode reports whether the pod runs on a node, if only by preempting.
func (d *Decision) HasNode() bool { return d.Outcome == Placed || d.Outcome == Preempts }

// JudgeAll says yes if every pod is placed.
func JudgeAll(namer words.Namer, decisions []Decision) verdict.Judgement {
	t := verdict.Tally{Namer: namer}
	for i := range decisions {
		Judge(&t, &decisions[i])
	}
	return t.Judgement()
}

// Judge counts a decision towards a verdict.
func Judge(t *verdict.Tally, d *Decision) {
	switch d.Outcome {
	case Placed, Withdrawn:
	case Preempts:
		t.Fail(verdict.PodPreempts, words.Pod(d.Pod))
	default:
		t.Fail(d.Outcome.Failure(), words.Pod(d.Pod))
	}
	Doubt(t, d)
}

// Failure returns the cause that goes with the outcome of a pod that does not run.
func (o Outcome) Failure() verdict.Kind {
	switch o {
	case CannotStart:
		return verdict.PodCannotStart
	case NotCreated:
		return verdict.PodNotCreated
	case WaitsForPerson:
		return verdict.PodWaitsForPerson
	}
	return verdict.PodStranded
}

// Withheld returns the decision on a pod that its controller does not make.
func Withheld(pod *workload.Pod, namer words.Namer) Decision {
	d := Decision{Pod: pod.Path(), Workload: pod.Source, Outcome: NotCreated, Message: pod.Obstacle.Why.For(namer)}
	if pod.Obstacle.NeedsPerson {
		d.Outcome = WaitsForPerson
	}
	return d
}

// Doubt counts only what was not judged about a pod.
func Doubt(t *verdict.Tally, d *Decision) {
	if len(d.Unknowns) > 0 {
		t.Doubt(d.Unknowns, func() words.Text { return words.Pod(d.Pod) })
	}
}

// Hold is room that a reservation keeps for a pod.
type Hold struct{ Reservation, Node string }

// Preemption is an eviction that would make room.
type Preemption struct {
	Node    string
	Victims []string // "namespace/name", most important first
}
