package admit

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// defaultResources applies LimitRanges by name. The API server's order among
// several is not defined.
func (a *admission) defaultResources() error {
	for limits := range cluster.List[*corev1.LimitRange](a.s, a.Pod.Namespace) {
		for _, item := range slices.Backward(limits.Spec.Limits) { // the last item wins
			if item.Type == corev1.LimitTypeContainer {
				a.own()
				a.defaultContainers("containers", a.Pod.Spec.Containers, &item)
				a.defaultContainers("initContainers", a.Pod.Spec.InitContainers, &item)
			}
		}
	}
	return nil
}

func (a *admission) defaultContainers(list string, containers []corev1.Container, item *corev1.LimitRangeItem) {
	for i := range containers {
		r, path := &containers[i].Resources, fmt.Sprintf("spec.%s[%d].resources", list, i)
		a.fill(&r.Requests, item.DefaultRequest, path+".requests")
		a.fill(&r.Limits, item.Default, path+".limits")
	}
}

func (a *admission) checkLimits() error {
	spec := &a.Pod.Spec
	return checkRanges(a.s, a.Pod.Namespace, func(item *corev1.LimitRangeItem) (errs []error) {
		switch item.Type {
		case corev1.LimitTypeContainer:
			for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
				errs = append(errs, checkRange(item, c.Resources.Requests, c.Resources.Limits)...)
			}
		case corev1.LimitTypePod:
			options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
			errs = checkRange(item, resourcehelper.PodRequests(a.Pod, options), resourcehelper.PodLimits(a.Pod, options))
		}
		return errs
	})
}

// checkRanges returns all the complaints of the first LimitRange that has any.
func checkRanges(s *cluster.Snapshot, namespace string, check func(*corev1.LimitRangeItem) []error) error {
	for limits := range cluster.List[*corev1.LimitRange](s, namespace) {
		var errs []error
		for i := range limits.Spec.Limits {
			errs = append(errs, check(&limits.Spec.Limits[i])...)
		}
		if len(errs) > 0 {
			return aggregate(errs)
		}
	}
	return nil
}

// aggregate lists errors as the API server does: each once, and several in brackets.
func aggregate(errs []error) error {
	var distinct []error
	for _, err := range errs {
		if !slices.ContainsFunc(distinct, func(seen error) bool { return seen.Error() == err.Error() }) {
			distinct = append(distinct, err)
		}
	}
	if len(distinct) == 1 {
		return distinct[0]
	}
	return words.Errorf("[%s]", words.Join(distinct, ", "))
}

func checkRange(item *corev1.LimitRangeItem, requests, limits corev1.ResourceList) (errs []error) {
	each := func(bounds corev1.ResourceList, before, after words.Plain, check func(bound resource.Quantity, request, limit *resource.Quantity) words.Plain) {
		for _, name := range slices.Sorted(maps.Keys(bounds)) {
			bound := bounds[name]
			if fault := check(bound, lookUp(requests, name), lookUp(limits, name)); fault != "" {
				errs = append(errs, words.Errorf("%s%s%s per %s is %s%s", before, words.Resource(name), after, words.Plain(item.Type), &bound, fault))
			}
		}
	}
	const noRequest, noLimit = ".  No request is specified", ".  No limit is specified"
	but := func(what words.Plain, amount any) words.Plain {
		return words.Worded(words.Say(", but %s is %v", what, amount).String())
	}
	each(item.Min, "minimum ", " usage", func(least resource.Quantity, request, limit *resource.Quantity) words.Plain {
		switch {
		case request == nil:
			return noRequest
		case request.Cmp(least) < 0:
			return but("request", request)
		case limit != nil && limit.Cmp(least) < 0:
			return but("limit", limit)
		}
		return ""
	})
	each(item.Max, "maximum ", " usage", func(most resource.Quantity, request, limit *resource.Quantity) words.Plain {
		switch claim := item.Type == corev1.LimitTypePersistentVolumeClaim; {
		case claim && request == nil:
			return noRequest
		case !claim && limit == nil:
			return noLimit
		case !claim && limit.Cmp(most) > 0:
			return but("limit", limit)
		case request != nil && request.Cmp(most) > 0:
			return but("request", request)
		}
		return ""
	})
	each(item.MaxLimitRequestRatio, "", " max limit to request ratio", func(most resource.Quantity, request, limit *resource.Quantity) words.Plain {
		switch {
		case request == nil || request.IsZero():
			return ", but no request is specified or request is 0"
		case limit == nil || limit.IsZero():
			return ", but no limit is specified or limit is 0"
		}
		if ratio := float64(limit.MilliValue()) / float64(request.MilliValue()); ratio*1000 > float64(most.MilliValue()) {
			return but("provided ratio", words.Plain(strconv.FormatFloat(ratio, 'f', 6, 64)))
		}
		return ""
	})
	return errs
}

func lookUp(list corev1.ResourceList, name corev1.ResourceName) *resource.Quantity {
	if quantity, ok := list[name]; ok {
		return &quantity
	}
	return nil
}
