package validate

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (c *checker) budget(spec *policyv1.PodDisruptionBudgetSpec) {
	name, value := "minAvailable", spec.MinAvailable
	switch {
	case value != nil && spec.MaxUnavailable != nil:
		c.invalid(specPath, value.String(), "minAvailable and maxUnavailable cannot be both set")
	case spec.MaxUnavailable != nil:
		name, value = "maxUnavailable", spec.MaxUnavailable
	case value == nil:
		return
	}
	if n, err := intstr.GetScaledValueFromIntOrPercent(value, 100, true); err != nil || n < 0 || n > 100 && value.Type == intstr.String {
		c.invalid(specPath.Child(name), value.String(), "must be a number of pods, or a percentage up to 100%")
	}
}
