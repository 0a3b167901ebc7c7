package admit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

var one = cluster.Amount{Value: 1}

// resourceOf returns the pod resource that a quota's key limits, or "".
func resourceOf(key string) (name corev1.ResourceName, isLimit bool) {
	text, isLimit := strings.CutPrefix(key, "limits.")
	text, isRequest := strings.CutPrefix(text, corev1.DefaultResourceRequestsPrefix)
	name = corev1.ResourceName(text)
	switch {
	case name == corev1.ResourceCPU, name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage,
		!isLimit && cluster.IsHugePages(name), isRequest && strings.Contains(text, "/"):
		return name, isLimit
	}
	return "", false
}

type podUse struct {
	*cluster.Shape
	overdue bool // it is terminating on an unreachable node, and so past its grace period
}

func (p podUse) amount(key string) cluster.Amount {
	ended := p.Finished || p.overdue
	switch {
	case key == "count/pods", key == "pods" && !ended:
		return one
	case ended:
		return cluster.Amount{}
	}
	name, isLimit := resourceOf(key)
	amounts := p.Requests
	if isLimit {
		amounts = p.Limits
	}
	if i := slices.IndexFunc(amounts, func(a cluster.Amount) bool { return a.Name == name }); i >= 0 {
		return amounts[i]
	}
	return cluster.Amount{}
}

func (p podUse) inScope(scope corev1.ScopedResourceSelectorRequirement) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return p.HasDeadline
	case corev1.ResourceQuotaScopeNotTerminating:
		return !p.HasDeadline
	case corev1.ResourceQuotaScopeBestEffort:
		return p.BestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return !p.BestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		return selects(scope, p.PriorityClass)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(p.Terms, func(t *cluster.Term) bool { return t.NamesNamespaces })
	}
	return false
}

type claimUse struct{ *corev1.PersistentVolumeClaim }

func (c claimUse) amount(key string) cluster.Amount {
	if class := cluster.ClassOf(c.PersistentVolumeClaim); class != "" {
		key = strings.TrimPrefix(key, class+".storageclass.storage.k8s.io/")
	}
	switch key {
	case "persistentvolumeclaims", "count/persistentvolumeclaims":
		return one
	case "requests.storage":
		size := c.Spec.Resources.Requests[corev1.ResourceStorage]
		if grown := c.Status.AllocatedResources[corev1.ResourceStorage]; grown.Cmp(size) > 0 {
			size = grown
		}
		return cluster.AmountsOf(corev1.ResourceList{corev1.ResourceStorage: size})[0]
	}
	return cluster.Amount{}
}

func (c claimUse) inScope(scope corev1.ScopedResourceSelectorRequirement) bool {
	class := ""
	if c.Spec.VolumeAttributesClassName != nil {
		class = *c.Spec.VolumeAttributesClassName
	}
	return scope.ScopeName == corev1.ResourceQuotaScopeVolumeAttributesClass && selects(scope, class)
}

// selects applies a scope's operator to a class name, which may be absent.
func selects(scope corev1.ScopedResourceSelectorRequirement, class string) bool {
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(scope.Values, class)
	}
	return (class != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
}
