package validate

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
)

const notNegative = "must be greater than or equal to 0"

// names returns a list's names in order, so that complaints come in one.
func names(list corev1.ResourceList) []corev1.ResourceName {
	names := make([]corev1.ResourceName, 0, len(list))
	for name := range list {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func (c *checker) notNegative(list corev1.ResourceList, path *field.Path) {
	for _, name := range names(list) {
		if quantity := list[name]; quantity.Sign() < 0 {
			c.invalid(path.Key(string(name)), quantity.String(), notNegative)
		}
	}
}

func isCompute(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory
}

// A nameRule checks the name of a resource other than CPU and memory.
type nameRule func(c *checker, name corev1.ResourceName, path *field.Path)

func containerResource(c *checker, name corev1.ResourceName, path *field.Path) {
	switch text := string(name); {
	case !plainKey(text) && len(validation.IsQualifiedName(text)) > 0:
		c.invalid(path, name, validation.IsQualifiedName(text)...)
	case !strings.Contains(text, "/") && name != corev1.ResourceEphemeralStorage && !cluster.IsHugePages(name):
		if name != corev1.ResourceStorage && name != corev1.ResourcePods {
			c.invalid(path, name, "must be a standard resource type or fully qualified")
		}
		c.invalid(path, name, "must be a standard resource for containers")
	case cluster.IsExtended(name) && strings.HasPrefix(text, corev1.DefaultResourceRequestsPrefix):
		c.invalid(path, name, "doesn't follow extended resource name standard")
	}
}

func podResource(c *checker, name corev1.ResourceName, path *field.Path) {
	if !cluster.IsHugePages(name) {
		oneOf(c, path, name, corev1.ResourceCPU, corev1.ResourceHugePagesPrefix, corev1.ResourceMemory)
	}
}

func (c *checker) requirements(r *corev1.ResourceRequirements, checkName nameRule, path *field.Path) {
	var compute, hugePages bool
	check := func(list string, name corev1.ResourceName, quantity resource.Quantity) {
		compute, hugePages = compute || isCompute(name), hugePages || cluster.IsHugePages(name)
		if isCompute(name) && quantity.Sign() >= 0 {
			return
		}
		at := path.Child(list).Key(string(name))
		if !isCompute(name) {
			checkName(c, name, at)
		}
		if quantity.Sign() < 0 {
			c.invalid(at, quantity.String(), notNegative)
		}
		if cluster.IsExtended(name) && quantity.MilliValue()%1000 != 0 {
			c.invalid(at, quantity.String(), "must be an integer")
		}
		if size, huge := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); huge {
			if page, err := limit.ParseQuantity(size); err != nil || page.Value() <= 0 || quantity.Value()%page.Value() != 0 {
				c.invalid(at, quantity.String(), fmt.Sprintf("%s is not positive integer multiple of %s", quantity.String(), name))
			}
		}
	}
	for _, name := range names(r.Limits) {
		check("limits", name, r.Limits[name])
	}
	for _, name := range names(r.Requests) {
		request := r.Requests[name]
		check("requests", name, request)
		limit, limited := r.Limits[name]
		switch exact := cluster.IsExtended(name) || cluster.IsHugePages(name); {
		case exact && !limited:
			c.add(field.Required(path.Child("limits"), "Limit must be set for non overcommitable resources"))
		case exact && request.Cmp(limit) != 0:
			c.invalid(path.Child("requests"), request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, limit.String()))
		case limited && request.Cmp(limit) > 0:
			c.invalid(path.Child("requests"), request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, limit.String()))
		}
	}
	if hugePages && !compute {
		c.add(field.Forbidden(path, "HugePages require cpu or memory"))
	}
}

// podResources checks pod-level resources, and that the containers fit in them.
func (c *checker) podResources(spec *corev1.PodSpec, path *field.Path) {
	c.requirements(spec.Resources, podResource, path)
	pod, options := &corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{}
	covers := func(list string, own, containers corev1.ResourceList) {
		for _, name := range names(own) {
			have, need := own[name], containers[name]
			if need.Cmp(have) > 0 && (list == "requests" || cluster.IsHugePages(name)) {
				c.invalid(path.Child(list).Key(string(name)), have.String(),
					fmt.Sprintf("must be greater than or equal to aggregate container %s of %s", list, need.String()))
			}
		}
	}
	covers("requests", spec.Resources.Requests, resourcehelper.AggregateContainerRequests(pod, options))
	covers("limits", spec.Resources.Limits, resourcehelper.AggregateContainerLimits(pod, options))
	for i := range spec.Containers {
		for _, name := range names(spec.Resources.Limits) {
			if most, limit := spec.Resources.Limits[name], spec.Containers[i].Resources.Limits[name]; limit.Cmp(most) > 0 {
				c.invalid(path.Child("containers").Index(i).Key(string(name)).Child("limits"), limit.String(),
					"must be less than or equal to pod limits of "+most.String())
			}
		}
	}
}
