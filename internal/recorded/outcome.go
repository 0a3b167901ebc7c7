package recorded

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The verdicts.
const (
	Yes     = "yes"
	No      = "no"
	Unknown = "unknown"
)

// Outcome is a cluster that has come to rest after an action.
type Outcome struct {
	Verdict string `json:"verdict"`
	// Why has the causes of the verdict. They are for the reader, and are not compared.
	Why []string `json:"why,omitempty"`
	// Unfinished says that the action is a drain or a rollout, and does not finish.
	Unfinished bool `json:"unfinished,omitempty"`
	// Pods counts by image, which is WORKLOAD:VERSION.
	Pods map[string]Counts `json:"pods"`
	// Costs are the deletion costs of the pods that stay, in order. They tell which went.
	Costs []string `json:"costs,omitempty"`
}

// Counts are some pods by their state. Finished pods are in none.
type Counts struct {
	Running     int `json:"running,omitempty"`
	Unready     int `json:"unready,omitempty"`
	Pending     int `json:"pending,omitempty"`
	Terminating int `json:"terminating,omitempty"`
}

// State is how far a pod has come.
type State int

// The states.
const (
	Pending State = iota // it has no node
	Unready              // it has a node
	Running              // and ready
	Terminating
	Finished
)

// StateOf takes a pod that has a node and no status to run: Berth gives none to the pods
// that it places.
func StateOf(pod *corev1.Pod) State {
	has := func(kind corev1.PodConditionType, status corev1.ConditionStatus) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == status })
	}
	switch {
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return Finished
	case pod.DeletionTimestamp != nil:
		return Terminating
	case pod.Spec.NodeName == "":
		return Pending
	case has(corev1.PodReady, corev1.ConditionTrue):
		return Running
	case has(corev1.PodReady, corev1.ConditionFalse), pod.Status.Phase == corev1.PodPending:
		return Unready
	}
	return Running
}

// IsDaemon reports whether a pod is a DaemonSet's.
func IsDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// Count returns what a cluster's pods tell of an action's outcome: all but the verdict,
// and whether a rollout finished.
func Count(action Action, pods []*corev1.Pod) Outcome {
	o := Outcome{Pods: map[string]Counts{}}
	for _, pod := range pods {
		if action.Verb == Drain && slices.Contains(action.Nodes, pod.Spec.NodeName) && !IsDaemon(pod) {
			o.Unfinished = true
		}
		image, state := pod.Spec.Containers[0].Image, StateOf(pod)
		counts := o.Pods[image]
		switch state {
		case Finished:
			continue
		case Terminating:
			counts.Terminating++
		case Pending:
			counts.Pending++
		case Unready:
			counts.Unready++
		case Running:
			counts.Running++
		}
		o.Pods[image] = counts
		if cost := pod.Annotations[corev1.PodDeletionCost]; cost != "" && state != Terminating {
			o.Costs = append(o.Costs, cost)
		}
	}
	slices.Sort(o.Costs)
	return o
}

// Aspect is a way in which two outcomes differ, from the gravest to none.
type Aspect int

// The aspects.
const (
	FalseYes Aspect = iota
	OtherVerdict
	OtherEnd
	OtherCounts
	OtherVersions
	OtherSurvivors
	Same
)

func (a Aspect) String() string {
	return [...]string{
		"a yes that does not hold", "the verdicts differ", "the drain or rollout ends otherwise", "the counts of pods differ",
		"the pods' versions differ", "other pods stay", "no difference",
	}[a]
}

// Compare returns the gravest way in which an answer differs from a real outcome.
func (o Outcome) Compare(actual Outcome) Aspect {
	switch {
	case o.Verdict == Yes && actual.Verdict != Yes:
		return FalseYes
	case o.Verdict != actual.Verdict:
		return OtherVerdict
	case o.Unfinished != actual.Unfinished:
		return OtherEnd
	case !maps.Equal(o.byWorkload(), actual.byWorkload()):
		return OtherCounts
	case !maps.Equal(o.Pods, actual.Pods):
		return OtherVersions
	case !slices.Equal(o.Costs, actual.Costs):
		return OtherSurvivors
	}
	return Same
}

func (o Outcome) byWorkload() map[string]Counts {
	sums := map[string]Counts{}
	for image, c := range o.Pods {
		workload, _, _ := strings.Cut(image, ":")
		sum := sums[workload]
		sums[workload] = Counts{sum.Running + c.Running, sum.Unready + c.Unready, sum.Pending + c.Pending, sum.Terminating + c.Terminating}
	}
	return sums
}

func (o Outcome) String() string {
	parts := []string{o.Verdict}
	if o.Unfinished {
		parts = append(parts, "unfinished")
	}
	for _, image := range slices.Sorted(maps.Keys(o.Pods)) {
		c, part := o.Pods[image], image
		for i, count := range []int{c.Running, c.Unready, c.Pending, c.Terminating} {
			if count > 0 {
				part += fmt.Sprintf(" %d %s", count, [...]string{"running", "unready", "pending", "terminating"}[i])
			}
		}
		parts = append(parts, part)
	}
	if len(o.Costs) > 0 {
		parts = append(parts, "costs "+strings.Join(o.Costs, " "))
	}
	text := strings.Join(parts, ", ")
	if len(o.Why) > 0 {
		text += " (" + strings.Join(o.Why, "; ") + ")"
	}
	return text
}
