package schedule

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
)

// admitCritical has a kubelet evict pods for a critical one that names its node and
// lacks only room. Disruption budgets have no say.
func (b *Batch) admitCritical(a *Attempt) {
	shape := a.Shape()
	n, exists := b.s.NodeNamed(a.Admitted().Spec.NodeName)
	if !exists || shape.Priority < SystemCritical {
		return
	}
	for _, c := range rules.Unmet(a.Plan.Conditions(), n) {
		if c.Rule != rules.NodeResourcesFit {
			return
		}
	}
	var lacking shortage
	for _, request := range append(cluster.Amounts{{Name: corev1.ResourcePods, Value: 1}}, shape.Requests...) {
		r := b.s.Resource(request.Name)
		if has := r.Allocatable.Get(int(n)); has > 0 || !cluster.IsExtended(request.Name) {
			lacking = append(lacking, request.With(request.Value+r.Requested.Get(int(n))-has))
		}
	}
	classes := map[corev1.PodQOSClass][]*cluster.Pod{}
	for _, pod := range slices.SortedFunc(slices.Values(b.s.Node(n).Pods), cluster.ByPath) {
		if pod.Priority < shape.Priority && pod.Hold == nil {
			class := admit.QOSClass(pod.Object())
			classes[class] = append(classes[class], pod)
		}
	}
	// Each class gives up only what all of the humbler ones could not.
	bestEffort, burstable := classes[corev1.PodQOSBestEffort], classes[corev1.PodQOSBurstable]
	victims := lacking.less(bestEffort...).less(burstable...).cover(classes[corev1.PodQOSGuaranteed])
	victims = append(victims, lacking.less(bestEffort...).less(victims...).cover(burstable)...)
	victims = append(victims, lacking.less(victims...).cover(bestEffort)...)
	if len(lacking.less(victims...)) == 0 {
		b.evictFor(a, n, victims)
	}
}

// shortage is how much a node lacks of each resource.
type shortage cluster.Amounts

// less returns what is still lacking once some pods have gone.
func (s shortage) less(pods ...*cluster.Pod) (left shortage) {
	for _, amount := range s {
		for _, pod := range pods {
			amount.Value = max(amount.Value-rules.RequestOf(pod, amount.Name), 0)
		}
		if amount.Value > 0 {
			left = append(left, amount)
		}
	}
	return left
}

// cover picks pods until nothing is lacking: each time the one that leaves least, and of
// equals the smallest.
func (s shortage) cover(pods []*cluster.Pod) (chosen []*cluster.Pod) {
	for pods = slices.Clone(pods); len(s) > 0 && len(pods) > 0; {
		distance := func(pod *cluster.Pod) (sum float64) {
			for _, amount := range s {
				share := float64(max(amount.Value-rules.RequestOf(pod, amount.Name), 0)) / float64(amount.Value)
				sum += share * share
			}
			return sum
		}
		best := slices.MinFunc(pods, func(a, b *cluster.Pod) int {
			return cmp.Or(cmp.Compare(distance(a), distance(b)),
				cmp.Compare(rules.RequestOf(a, corev1.ResourceMemory), rules.RequestOf(b, corev1.ResourceMemory)),
				cmp.Compare(rules.RequestOf(a, corev1.ResourceCPU), rules.RequestOf(b, corev1.ResourceCPU)))
		})
		chosen, s = append(chosen, best), s.less(best)
		pods = slices.DeleteFunc(pods, func(pod *cluster.Pod) bool { return pod == best })
	}
	return chosen
}
