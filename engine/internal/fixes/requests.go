package fixes

import (
	"fmt"
	"math/big"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// podLevel stands, among containers' names, for the pod's own resources.
const podLevel = "(pod)"

// eachRequirements visits the resources of a pod and of its containers.
func eachRequirements(spec *corev1.PodSpec, visit func(container string, r *corev1.ResourceRequirements)) {
	if spec.Resources != nil {
		visit(podLevel, spec.Resources)
	}
	for c := range manifest.Containers(spec) {
		visit(c.Name, &c.Resources)
	}
}

func setQuantity(list *corev1.ResourceList, name corev1.ResourceName, quantity resource.Quantity) {
	if *list == nil {
		*list = corev1.ResourceList{}
	}
	(*list)[name] = quantity
}

// unitOf returns the step in which people ask for a resource.
func unitOf(request cluster.Amount) int64 {
	switch size, huge := strings.CutPrefix(string(request.Name), corev1.ResourceHugePagesPrefix); {
	case huge:
		page, _ := resource.ParseQuantity(size) // validation has seen to it
		return max(page.Value(), 1)
	case request.Name == corev1.ResourceCPU && request.Value >= 200:
		return 10
	case request.Name == corev1.ResourceCPU || cluster.IsExtended(request.Name):
		return 1
	case request.Binary:
		return 1 << 20
	}
	return 1e6
}

// lowerRequest shrinks every request for a resource in proportion, until the pod
// takes no more than free. It does not offer to go below a tenth, or to nothing.
func lowerRequest(pod *corev1.Pod, total cluster.Amount, free int64) *edit {
	name, unit := total.Name, unitOf(total)
	overhead := cluster.AmountsOf(pod.Spec.Overhead).Of(name)
	have, want := total.Value-overhead, free-overhead
	if name == corev1.ResourcePods || want >= have || want < max(have/10, unit) {
		return nil
	}
	lowered, vanishes := map[string]cluster.Amount{}, false
	var parts []string
	eachRequirements(&pod.Spec, func(container string, r *corev1.ResourceRequirements) {
		for _, own := range cluster.AmountsOf(r.Requests) {
			if own.Name != name || own.Value == 0 {
				continue
			}
			scaled := new(big.Int).Mul(big.NewInt(own.Value), big.NewInt(want))
			less := own.With(scaled.Div(scaled, big.NewInt(have)).Int64() / unit * unit)
			lowered[container], vanishes = less, vanishes || less.Value == 0
			parts = append(parts, fmt.Sprintf("of %s from %s to %s", container, own.Quantity(), less.Quantity()))
		}
	})
	if vanishes {
		return nil
	}
	description := fmt.Sprintf("lower the %s request %s", name, strings.Join(parts, ", and "))
	return onPod(LowerRequest, "request "+string(name), 5*(1-float64(want)/float64(have)), description, func(spec *corev1.PodSpec) {
		eachRequirements(spec, func(container string, r *corev1.ResourceRequirements) {
			if less, ok := lowered[container]; ok {
				setQuantity(&r.Requests, name, *less.Quantity())
				if cluster.IsExtended(name) || cluster.IsHugePages(name) { // these must equal their limits
					setQuantity(&r.Limits, name, *less.Quantity())
				}
			}
		})
	})
}
