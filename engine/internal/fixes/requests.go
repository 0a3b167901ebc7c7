package fixes

import (
	"math/big"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/words"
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
		page, _ := limit.ParseQuantity(size) // validation has seen to it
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

// lowerRequest shrinks requests for a resource until the pod takes no more than
// free: in proportion those that run together, and the others each only as far
// as it must. It does not offer to go below a tenth, or to nothing.
func lowerRequest(pod *corev1.Pod, total cluster.Amount, free int64) *edit {
	name, unit := total.Name, unitOf(total)
	overhead := cluster.AmountsOf(pod.Spec.Overhead).Of(name)
	have, want := total.Value-overhead, free-overhead
	if name == corev1.ResourcePods || want >= have || want < max(have/10, unit) {
		return nil
	}
	ceilings := ceilingsWithin(&pod.Spec, name, want)
	lowered, vanishes := map[string]cluster.Amount{}, false
	var parts []words.Text
	eachRequirements(&pod.Spec, func(container string, r *corev1.ResourceRequirements) {
		for _, own := range cluster.AmountsOf(r.Requests) {
			if own.Name != name || own.Value <= ceilings[container] {
				continue
			}
			less := own.With(ceilings[container] / unit * unit)
			lowered[container], vanishes = less, vanishes || less.Value <= 0
			parts = append(parts, words.Say("of %s from %s to %s", words.Name(container), own.Quantity(), less.Quantity()))
		}
	})
	if vanishes || parts == nil {
		return nil
	}
	description := words.Say("lower the %s request %s", words.Resource(name), words.Join(parts, ", and "))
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

// ceilingsWithin returns the most that each container may ask for, if the pod is
// to take no more than total.
func ceilingsWithin(spec *corev1.PodSpec, name corev1.ResourceName, total int64) map[string]int64 {
	asks := func(c corev1.Container) int64 { return cluster.AmountsOf(c.Resources.Requests).Of(name) }
	exits := func(c corev1.Container) bool {
		return c.RestartPolicy == nil || *c.RestartPolicy != corev1.ContainerRestartPolicyAlways
	}
	together, sum := slices.Concat(spec.Containers, slices.DeleteFunc(slices.Clone(spec.InitContainers), exits)), int64(0)
	for _, c := range together {
		sum += asks(c)
	}
	ceilings := map[string]int64{podLevel: total}
	for _, c := range together {
		share := new(big.Int).Mul(big.NewInt(asks(c)), big.NewInt(total))
		ceilings[c.Name] = share.Div(share, big.NewInt(max(sum, total))).Int64()
	}
	for _, c := range spec.InitContainers { // each runs beside the sidecars before it
		if exits(c) {
			ceilings[c.Name] = total
		} else {
			total -= ceilings[c.Name]
		}
	}
	return ceilings
}
