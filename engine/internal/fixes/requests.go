package fixes

import (
	"math"
	"math/big"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/evidence"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/schedule"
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

// lowerRequests returns the ways for a pod to take no more than free of a resource: in
// its template, and wherever else its requests are set. Some may be nil.
func lowerRequests(attempt *schedule.Attempt, total cluster.Amount, free int64) []*edit {
	pod, setBy := attempt.Admitted(), map[string]*admit.Source{}
	for _, i := range attempt.Injections() {
		if s := i.Source; s != nil && s.Container != "" && (s.Resource == "" || s.Resource == total.Name) && !strings.Contains(i.Path, ".limits[") {
			setBy[s.Container] = s
		}
	}
	written := shrink(pod, total, free, func(container string) bool { return setBy[container] == nil })
	set := shrink(pod, total, free, func(container string) bool { return setBy[container] != nil && setBy[container].Advice != nil })
	if len(setBy) == 0 || set == nil || cluster.IsExtended(total.Name) {
		return []*edit{lowerRequest(total.Name, written)}
	}
	e := onCluster(Reconfigure, "ceiling "+string(total.Name), 0, words.Text{}).cutting(set)
	var parts []words.Text
	for _, c := range set {
		parts, e.ceilings = append(parts, setBy[c.container].Advice(c.container, c.to)), append(e.ceilings, evidence.Ceiling{Container: c.container, Most: c.to})
	}
	e.description = words.Join(words.Compact(parts), ", and ")
	return []*edit{lowerRequest(total.Name, written), e}
}

// cut is a smaller request for one container.
type cut struct {
	container string
	from, to  cluster.Amount
	share     float64 // of all that may shrink, what goes
}

// cutting prices an edit by how much of a request goes. Fewer devices are always a loss.
func (e *edit) cutting(cuts []cut) *edit {
	share, name := cuts[0].share, cuts[0].from.Name
	e.weight, e.desperate = 4+5*share, share > 0.9
	less := words.Say("it must do with %d%% less %s", min(max(int(math.Round(100*share)), 1), 99), words.Resource(name))
	switch {
	case share > 0.5, cluster.IsExtended(name):
		return e.costs(Need, less)
	case share > 0.1:
		return e.costs(Margin, less)
	}
	return e.costs(Little, less)
}

// doWithout takes a request, and its limit, off every container.
func doWithout(name corev1.ResourceName) *edit {
	if name == corev1.ResourcePods {
		return nil
	}
	return onPod(LowerRequest, "request "+string(name), 10, words.Say("request no %s", words.Resource(name)), func(spec *corev1.PodSpec) {
		eachRequirements(spec, func(_ string, r *corev1.ResourceRequirements) {
			delete(r.Requests, name)
			delete(r.Limits, name)
		})
	}).costs(Need, words.Say("it is given no %s of its own", words.Resource(name))).ifAllElseFails()
}

// doWithoutDevices takes a claim of devices off the pod or, if that is nil, all of them.
func doWithoutDevices(pod *corev1.Pod, claim *devices.Claim) *edit {
	var entries []string
	for _, entry := range pod.Spec.ResourceClaims {
		if claim == nil || entry.Name == claim.Entry {
			entries = append(entries, entry.Name)
		}
	}
	list := words.List(words.Each(entries, words.Name))
	return onPod(EditPod, "without "+list.String(), 10, words.Say("do without the devices of claim %s", list), func(spec *corev1.PodSpec) {
		spec.ResourceClaims = slices.DeleteFunc(spec.ResourceClaims, func(c corev1.PodResourceClaim) bool { return slices.Contains(entries, c.Name) })
		eachRequirements(spec, func(_ string, r *corev1.ResourceRequirements) {
			r.Claims = slices.DeleteFunc(r.Claims, func(c corev1.ResourceClaim) bool { return slices.Contains(entries, c.Name) })
		})
	}).costs(Need, words.Say("it must work without them")).ifAllElseFails()
}

// shrink lowers some containers' requests for a resource until the pod takes no more than
// free: in proportion those that run together, and the others each only as far as it
// must. It does not offer to go to nothing.
func shrink(pod *corev1.Pod, total cluster.Amount, free int64, may func(container string) bool) (cuts []cut) {
	name, unit := total.Name, unitOf(total)
	movable := &corev1.Pod{Spec: corev1.PodSpec{Resources: pod.Spec.Resources}}
	fixed := func(c corev1.Container) bool { return !may(c.Name) }
	movable.Spec.Containers = slices.DeleteFunc(slices.Clone(pod.Spec.Containers), fixed)
	movable.Spec.InitContainers = slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), fixed)
	have := cluster.AmountsOf(resourcehelper.PodRequests(movable, resourcehelper.PodResourcesOptions{})).Of(name)
	want := free - (total.Value - have)
	if name == corev1.ResourcePods || want >= have || want < unit {
		return nil
	}
	ceilings, vanishes := ceilingsWithin(&movable.Spec, name, want), false
	eachRequirements(&movable.Spec, func(container string, r *corev1.ResourceRequirements) {
		for _, own := range cluster.AmountsOf(r.Requests) {
			if own.Name == name && own.Value > ceilings[container] {
				less := own.With(ceilings[container] / unit * unit)
				cuts, vanishes = append(cuts, cut{container, own, less, 1 - float64(want)/float64(have)}), vanishes || less.Value <= 0 || !may(container)
			}
		}
	})
	if vanishes {
		return nil
	}
	return cuts
}

func lowerRequest(name corev1.ResourceName, cuts []cut) *edit {
	if cuts == nil {
		return nil
	}
	lowered := map[string]cluster.Amount{}
	var parts []words.Text
	for _, c := range cuts {
		lowered[c.container] = c.to
		parts = append(parts, words.Say("of %s from %s to %s", words.Name(c.container), c.from.Quantity(), c.to.Quantity()))
	}
	description := words.Say("lower the %s request %s", words.Resource(name), words.Join(parts, ", and "))
	return onPod(LowerRequest, "request "+string(name), 0, description, func(spec *corev1.PodSpec) {
		eachRequirements(spec, func(container string, r *corev1.ResourceRequirements) {
			if less, ok := lowered[container]; ok {
				setQuantity(&r.Requests, name, *less.Quantity())
				if cluster.IsExtended(name) || cluster.IsHugePages(name) { // these must equal their limits
					setQuantity(&r.Limits, name, *less.Quantity())
				}
			}
		})
	}).cutting(cuts)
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
