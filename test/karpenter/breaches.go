package main

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	provisioning "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/nodepool"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

var oneNode = corev1.ResourceList{resources.Node: resource.MustParse("1")}

// breaches holds the plan to its pools' rules, as Karpenter reads them.
func (t *trial) breaches() (found []string) {
	used, pods := map[string]corev1.ResourceList{}, map[string]*corev1.Pod{}
	for _, node := range t.Nodes {
		name := node.Labels[v1.NodePoolLabelKey]
		used[name] = resources.Merge(used[name], node.Status.Capacity, oneNode)
	}
	for _, pod := range t.Pods {
		pods[pod.Name] = pod
	}
	for _, l := range t.Plan {
		p := slices.IndexFunc(t.Pools, func(pool *v1.NodePool) bool { return pool.Name == l.Pool && !nodepool.IsStatic(pool) })
		m := slices.IndexFunc(t.types, func(machine *cloudprovider.InstanceType) bool { return machine.Name == l.InstanceType })
		if p < 0 || m < 0 {
			found = append(found, fmt.Sprintf("%+v: no such pool grows, or there is no such type", l))
			continue
		}
		var guests []*corev1.Pod
		for _, name := range l.Pods {
			guests = append(guests, pods[name])
		}
		used[l.Pool] = resources.Merge(used[l.Pool], t.types[m].Capacity, oneNode)
		for _, err := range []error{t.Pools[p].Spec.Limits.ExceededBy(used[l.Pool]), t.check(l, t.Pools[p], t.types[m], guests)} {
			if err != nil {
				found = append(found, fmt.Sprintf("%+v: %v", l, err))
			}
		}
	}
	return found
}

func mayRun(pod *corev1.Pod, taints []corev1.Taint, node scheduling.Requirements) bool {
	taints = slices.DeleteFunc(slices.Clone(taints), func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule })
	return scheduling.Taints(taints).ToleratesPod(pod) == nil && node.IsCompatible(scheduling.NewStrictPodRequirements(pod))
}

func (t *trial) check(l launch, pool *v1.NodePool, machine *cloudprovider.InstanceType, guests []*corev1.Pod) error {
	template := provisioning.NewNodeClaimTemplate(pool)
	node := scheduling.NewLabelRequirements(map[string]string{corev1.LabelTopologyZone: l.Zone, v1.CapacityTypeLabelKey: l.CapacityType})
	if offerings := machine.Offerings.Compatible(node); len(offerings) == 0 || offerings[0].Price != l.Price {
		return fmt.Errorf("it is not on offer at that price")
	}
	node.Add(machine.Requirements.Values()...)
	if err := template.Requirements.Intersects(node); err != nil {
		return err
	}
	node.Add(template.Requirements.Values()...)
	welcomes := func(pod *corev1.Pod) bool { return mayRun(pod, template.Spec.Taints, node) }
	if i := slices.IndexFunc(guests, func(pod *corev1.Pod) bool { return !welcomes(pod) }); i >= 0 {
		return fmt.Errorf("%s may not run there", guests[i].Name)
	}
	daemons := slices.DeleteFunc(slices.Clone(t.Daemons), func(pod *corev1.Pod) bool { return !welcomes(pod) })
	if !resources.Fits(resources.RequestsForPods(slices.Concat(guests, daemons)...), machine.Allocatable()) {
		return fmt.Errorf("its pods and daemons do not fit")
	}
	// Some pod must have been able to claim it. The scheduler may then send others there.
	claims := func(pod *corev1.Pod) bool {
		choice := slices.DeleteFunc(slices.Clone(t.types), func(other *cloudprovider.InstanceType) bool {
			return template.Requirements.Intersects(other.Requirements) != nil || scheduling.NewStrictPodRequirements(pod).Intersects(other.Requirements) != nil ||
				!resources.Fits(resources.RequestsForPods(pod), other.Allocatable())
		})
		_, _, err := cloudprovider.InstanceTypes(choice).SatisfiesMinValues(template.Requirements)
		return err == nil
	}
	if len(guests) > 0 && !slices.ContainsFunc(guests, claims) {
		return fmt.Errorf("none of its pods leaves the choice that minValues asks for")
	}
	return nil
}
