package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Shortage is how much a node lacks of each resource that a pod requests.
type Shortage []lack

type lack struct {
	cluster.Amount
	largestPod int64 // no pod on the node requests more
	requested  int64 // by them all
}

// Shortages returns a function that tells a node's, as of the last Filter. Each result is good until the next.
func (p *Plan) Shortages() func(cluster.NodeID) Shortage {
	var requests []*Check
	var resources []cluster.Resource
	for _, c := range p.checks {
		if c.needs.Value > 0 {
			requests, resources = append(requests, c), append(resources, p.s.Resource(c.needs.Name))
		}
	}
	var shortage Shortage
	return func(n cluster.NodeID) Shortage {
		shortage = shortage[:0]
		for i, c := range requests {
			if r := &resources[i]; c.Fails.Has(n) {
				amount := c.needs.With(c.needs.Value + r.Requested.Get(int(n)) - r.Allocatable.Get(int(n)))
				shortage = append(shortage, lack{amount, max(r.LargestPod.Get(int(n)), 1), r.Requested.Get(int(n))})
			}
		}
		return shortage
	}
}

// RequestOf counts a pod as one of the resource "pods".
func RequestOf(pod *cluster.Pod, name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return 1
	}
	return pod.Requests.Of(name)
}

// TakesMoreThan reports, without looking at them, whether so many of the node's pods cannot make it up.
func (s Shortage) TakesMoreThan(pods int) bool {
	return slices.ContainsFunc(s, func(l lack) bool { return l.takesMoreThan(pods) })
}

// BreaksMoreThan reports likewise whether it takes more than so many of those that budgets guard.
func (s Shortage) BreaksMoreThan(pods int, guarded cluster.CPUAndMemory) bool {
	return slices.ContainsFunc(s, func(l lack) bool {
		switch l.Value -= l.requested; l.Name {
		case corev1.ResourceCPU:
			l.Value += guarded.CPU
		case corev1.ResourceMemory:
			l.Value += guarded.Memory
		}
		return l.requested < cluster.MaxTotal && l.takesMoreThan(pods)
	})
}

func (l lack) takesMoreThan(pods int) bool {
	return l.Value > 0 && (l.Value-1)/l.largestPod >= int64(pods)
}

// Fewest returns how many of some pods must go at the least, beside those that go anyway. It
// returns more than there are if all would not do.
func (s Shortage) Fewest(pods, gone []*cluster.Pod) (fewest int) {
	sizes := make([]int64, 0, 64)
	for _, lack := range s {
		for i := 0; i < len(gone) && lack.Value > 0; i++ {
			lack.Value -= RequestOf(gone[i], lack.Name)
		}
		if lack.Value <= 0 {
			continue
		}
		sizes = sizes[:0]
		for _, pod := range pods {
			sizes = append(sizes, RequestOf(pod, lack.Name))
		}
		slices.Sort(sizes)
		count := 0
		for ; count < len(sizes) && lack.Value > 0; count++ {
			lack.Value -= sizes[len(sizes)-1-count]
		}
		fewest = max(fewest, count+int(oneIf(lack.Value > 0)))
	}
	return fewest
}
