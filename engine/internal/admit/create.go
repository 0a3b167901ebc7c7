package admit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// prepareForCreate is the API server's own last touch, after the mutating plugins.
func (a *admission) prepareForCreate() error {
	spec := &a.Pod.Spec
	if len(mergedKeys(spec)) > 0 {
		a.own()
	}
	if affinity := spec.Affinity; affinity != nil {
		if pa := affinity.PodAffinity; pa != nil {
			a.mergeTerms("podAffinity", pa.RequiredDuringSchedulingIgnoredDuringExecution, pa.PreferredDuringSchedulingIgnoredDuringExecution)
		}
		if pa := affinity.PodAntiAffinity; pa != nil {
			a.mergeTerms("podAntiAffinity", pa.RequiredDuringSchedulingIgnoredDuringExecution, pa.PreferredDuringSchedulingIgnoredDuringExecution)
		}
	}
	for i, c := range spec.TopologySpreadConstraints {
		a.mergeKeys(c.LabelSelector, c.MatchLabelKeys, nil, "spec.topologySpreadConstraints[%d]", i)
	}
	if resourcehelper.IsPodLevelResourcesSet(a.Pod) && a.s.Version().Has(versions.PodLevelDefaultsLast) {
		a.defaultPodLevelResources()
	}
	a.Pod.Status.QOSClass = QOSClass(a.Pod)
	return nil
}

// mergedKeys returns the labels whose values go into a pod's own selectors.
func mergedKeys(spec *corev1.PodSpec) (keys []string) {
	terms := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			keys = append(append(keys, required[i].MatchLabelKeys...), required[i].MismatchLabelKeys...)
		}
		for i := range preferred {
			keys = append(append(keys, preferred[i].PodAffinityTerm.MatchLabelKeys...), preferred[i].PodAffinityTerm.MismatchLabelKeys...)
		}
	}
	for i := range spec.TopologySpreadConstraints {
		keys = append(keys, spec.TopologySpreadConstraints[i].MatchLabelKeys...)
	}
	if a := spec.Affinity; a != nil && a.PodAffinity != nil {
		terms(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		terms(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return keys
}

func (a *admission) mergeTerms(kind string, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	for i, t := range required {
		a.mergeKeys(t.LabelSelector, t.MatchLabelKeys, t.MismatchLabelKeys,
			"spec.affinity.%s.requiredDuringSchedulingIgnoredDuringExecution[%d]", kind, i)
	}
	for i, weighted := range preferred {
		t := weighted.PodAffinityTerm
		a.mergeKeys(t.LabelSelector, t.MatchLabelKeys, t.MismatchLabelKeys,
			"spec.affinity.%s.preferredDuringSchedulingIgnoredDuringExecution[%d].podAffinityTerm", kind, i)
	}
}

// mergeKeys adds to a selector the pod's own values for some label keys.
func (a *admission) mergeKeys(selector *metav1.LabelSelector, match, mismatch []string, path string, args ...any) {
	for i, key := range slices.Concat(match, mismatch) {
		value, labelled := a.Pod.Labels[key]
		if !labelled || selector == nil {
			continue
		}
		e := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}}
		if i >= len(match) {
			e.Operator = metav1.LabelSelectorOpNotIn
		}
		a.inject(fmt.Sprintf(path, args...)+fmt.Sprintf(".labelSelector.matchExpressions[%d]", len(selector.MatchExpressions)),
			words.Say("%s %s [%s]", words.Key(key), words.Plain(e.Operator), words.Value(value)))
		selector.MatchExpressions = append(selector.MatchExpressions, e)
	}
}

// defaultOnReading is what older API servers do before any plugin sees the pod.
func (a *admission) defaultOnReading() error {
	if resourcehelper.IsPodLevelResourcesSet(a.Pod) && !a.s.Version().Has(versions.PodLevelDefaultsLast) {
		a.defaultPodLevelResources()
	}
	return nil
}

func (a *admission) defaultPodLevelResources() {
	a.own()
	own, options := a.Pod.Spec.Resources, resourcehelper.PodResourcesOptions{}
	requests, limits := resourcehelper.AggregateContainerRequests(a.Pod, options), resourcehelper.AggregateContainerLimits(a.Pod, options)
	only := func(list corev1.ResourceList, keep func(corev1.ResourceName) bool) corev1.ResourceList {
		list = maps.Clone(list)
		for name := range list {
			if !resourcehelper.IsSupportedPodLevelResource(name) || !keep(name) {
				delete(list, name)
			}
		}
		return list
	}
	requested := func(name corev1.ResourceName) bool { _, ok := own.Requests[name]; return ok }

	a.fill(&own.Limits, only(limits, func(name corev1.ResourceName) bool { return cluster.IsHugePages(name) && !requested(name) }), "spec.resources.limits")
	last := a.s.Version().Has(versions.PodLevelDefaultsLast)
	if !last && len(own.Limits) == 0 {
		return
	}
	a.fill(&own.Requests, only(requests, func(name corev1.ResourceName) bool { return !cluster.IsHugePages(name) }), "spec.resources.requests")
	a.fill(&own.Requests, only(own.Limits, resourcehelper.IsSupportedPodLevelResource), "spec.resources.requests")

	if !last {
		return
	}
	// A pod whose containers are all limited is limited too.
	limits = only(limits, requested)
	for name, limit := range limits {
		if request := own.Requests[name]; request.Cmp(limit) > 0 {
			limits[name] = request
		}
		for c := range manifest.Containers(&a.Pod.Spec) {
			if _, limited := c.Resources.Limits[name]; !limited {
				delete(limits, name)
			}
		}
	}
	a.fill(&own.Limits, limits, "spec.resources.limits")
}

// fill copies into list the resources that it lacks.
func (a *admission) fill(list *corev1.ResourceList, from corev1.ResourceList, path string) {
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if _, set := (*list)[name]; set {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		quantity := from[name].DeepCopy()
		(*list)[name] = quantity
		a.inject(path+"["+string(name)+"]", words.Say("%s", words.Plain(quantity.String())))
	}
}

// QOSClass returns a pod's quality-of-service class.
func QOSClass(pod *corev1.Pod) corev1.PodQOSClass {
	if Admitted(pod) {
		return pod.Status.QOSClass
	}
	var unset, pinned, loose bool
	judge := func(r *corev1.ResourceRequirements) {
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			switch request := r.Requests[name]; {
			case !request.Equal(r.Limits[name]):
				loose = true
			case request.IsZero():
				unset = true
			default:
				pinned = true
			}
		}
	}
	if resourcehelper.IsPodLevelResourcesSet(pod) {
		judge(pod.Spec.Resources)
	} else {
		for c := range manifest.Containers(&pod.Spec) {
			judge(&c.Resources)
		}
	}
	switch {
	case loose || unset && pinned:
		return corev1.PodQOSBurstable
	case pinned:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBestEffort
}
