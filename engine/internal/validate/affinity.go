package validate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (c *checker) affinity(affinity *corev1.Affinity, path *field.Path) {
	if a := affinity.NodeAffinity; a != nil {
		path := path.Child("nodeAffinity")
		if a.RequiredDuringSchedulingIgnoredDuringExecution != nil {
			c.nodeSelector(a.RequiredDuringSchedulingIgnoredDuringExecution, path.Child(required))
		}
		for i, p := range a.PreferredDuringSchedulingIgnoredDuringExecution {
			at := path.Child(preferred).Index(i)
			c.weight(p.Weight, at)
			c.nodeTerm(&p.Preference, false, at.Child("preference"))
		}
	}
	if a := affinity.PodAffinity; a != nil {
		c.podTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, path.Child("podAffinity"))
	}
	if a := affinity.PodAntiAffinity; a != nil {
		c.podTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, path.Child("podAntiAffinity"))
	}
}

func (c *checker) weight(weight int32, path *field.Path) {
	if weight < 1 || weight > 100 {
		c.invalid(path.Child("weight"), weight, "must be in the range 1-100")
	}
}

func (c *checker) nodeSelector(selector *corev1.NodeSelector, path *field.Path) {
	path = path.Child("nodeSelectorTerms")
	if len(selector.NodeSelectorTerms) == 0 {
		c.add(field.Required(path, "must have at least one node selector term"))
	}
	for i := range selector.NodeSelectorTerms {
		c.nodeTerm(&selector.NodeSelectorTerms[i], true, path.Index(i))
	}
}

func (c *checker) nodeTerm(term *corev1.NodeSelectorTerm, checkValues bool, path *field.Path) {
	const badOperator = "not a valid selector operator"
	for i, e := range term.MatchExpressions {
		at := func(child string) *field.Path { return path.Child("matchExpressions").Index(i).Child(child) }
		switch e.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			if len(e.Values) == 0 {
				c.add(field.Required(at("values"), "must be specified when `operator` is 'In' or 'NotIn'"))
			}
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			if len(e.Values) > 0 {
				c.add(field.Forbidden(at("values"), "may not be specified when `operator` is 'Exists' or 'DoesNotExist'"))
			}
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			if len(e.Values) != 1 {
				c.add(field.Required(at("values"), "must be specified single value when `operator` is 'Lt' or 'Gt'"))
			}
		default:
			c.invalid(at("operator"), e.Operator, badOperator)
		}
		if !plainKey(e.Key) {
			c.labelKey(e.Key, at("key"))
		}
		for j, value := range e.Values {
			if checkValues && !plain(value, true) {
				c.labelValue(value, at("values").Index(j))
			}
		}
	}
	for i, f := range term.MatchFields {
		at := path.Child("matchFields").Index(i)
		if f.Operator != corev1.NodeSelectorOpIn && f.Operator != corev1.NodeSelectorOpNotIn {
			c.invalid(at.Child("operator"), f.Operator, badOperator)
		} else if len(f.Values) != 1 {
			c.add(field.Required(at.Child("values"), "must be only one value when `operator` is 'In' or 'NotIn' for node field selector"))
		}
		if f.Key != metav1.ObjectNameField {
			c.invalid(at.Child("key"), f.Key, "not a valid field selector key")
			continue
		}
		for j, name := range f.Values {
			c.invalid(at.Child("values").Index(j), name, validation.IsDNS1123Subdomain(name)...)
		}
	}
}

func (c *checker) podTerms(hard []corev1.PodAffinityTerm, soft []corev1.WeightedPodAffinityTerm, path *field.Path) {
	for i := range hard {
		c.podTerm(&hard[i], path.Child(required).Index(i))
	}
	for i := range soft {
		at := path.Child(preferred).Index(i)
		c.weight(soft[i].Weight, at)
		c.podTerm(&soft[i].PodAffinityTerm, at.Child("podAffinityTerm"))
	}
}

func (c *checker) podTerm(term *corev1.PodAffinityTerm, path *field.Path) {
	c.labelSelector(term.LabelSelector, path.Child("labelSelector"))
	c.labelSelector(term.NamespaceSelector, path.Child("namespaceSelector"))
	for _, name := range term.Namespaces {
		c.invalid(path.Child("namespace"), name, validation.IsDNS1123Label(name)...)
	}
	c.labelKeys(term.MatchLabelKeys, term.MismatchLabelKeys, term.LabelSelector, path)
	if term.TopologyKey == "" {
		c.add(field.Required(path.Child("topologyKey"), "can not be empty"))
	}
	c.labelKey(term.TopologyKey, path.Child("topologyKey"))
}

// labelKeys runs after admission has merged the keys into the selector, so a key
// that the user also put there shows as a repeat.
func (c *checker) labelKeys(match, mismatch []string, selector *metav1.LabelSelector, path *field.Path) {
	wellFormed := func(keys []string, name string) {
		if len(keys) > 0 && selector == nil {
			c.add(field.Forbidden(path.Child(name), "must not be specified when labelSelector is not set"))
			return
		}
		for i, key := range keys {
			c.labelKey(key, path.Child(name).Index(i))
		}
	}
	wellFormed(match, "matchLabelKeys")
	wellFormed(mismatch, "mismatchLabelKeys")
	for j := 0; selector != nil && j < len(selector.MatchExpressions); j++ {
		key := selector.MatchExpressions[j].Key
		_, repeated := selector.MatchLabels[key]
		repeated = repeated || slices.ContainsFunc(selector.MatchExpressions[:j], func(e metav1.LabelSelectorRequirement) bool { return e.Key == key })
		if i := slices.Index(match, key); i >= 0 && repeated {
			c.invalid(path.Index(i), key, "exists in both matchLabelKeys and labelSelector")
		}
	}
	for i, key := range match {
		if slices.Contains(mismatch, key) {
			c.invalid(path.Child("matchLabelKeys").Index(i), key, "exists in both matchLabelKeys and mismatchLabelKeys")
		}
	}
}

// spread checks the first of some constraints.
func (c *checker) spread(constraints []corev1.TopologySpreadConstraint, path *field.Path) {
	const positive = "must be greater than zero"
	s := &constraints[0]
	if s.MaxSkew <= 0 {
		c.invalid(path.Child("maxSkew"), s.MaxSkew, positive)
	}
	if s.TopologyKey == "" {
		c.add(field.Required(path.Child("topologyKey"), "can not be empty"))
	}
	oneOf(c, path.Child("whenUnsatisfiable"), s.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	if slices.ContainsFunc(constraints[1:], func(other corev1.TopologySpreadConstraint) bool {
		return other.TopologyKey == s.TopologyKey && other.WhenUnsatisfiable == s.WhenUnsatisfiable
	}) {
		c.add(field.Duplicate(path.Child("{topologyKey, whenUnsatisfiable}"), fmt.Sprintf("{%v, %v}", s.TopologyKey, s.WhenUnsatisfiable)))
	}
	if s.MinDomains != nil && *s.MinDomains <= 0 {
		c.invalid(path.Child("minDomains"), *s.MinDomains, positive)
	}
	if s.MinDomains != nil && s.WhenUnsatisfiable != corev1.DoNotSchedule {
		c.invalid(path.Child("minDomains"), *s.MinDomains, "can only use minDomains if whenUnsatisfiable=DoNotSchedule, not "+string(s.WhenUnsatisfiable))
	}
	if s.NodeAffinityPolicy != nil {
		oneOf(c, path.Child("nodeAffinityPolicy"), *s.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	}
	if s.NodeTaintsPolicy != nil {
		oneOf(c, path.Child("nodeTaintsPolicy"), *s.NodeTaintsPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	}
	c.labelKeys(s.MatchLabelKeys, nil, s.LabelSelector, path)
	c.labelSelector(s.LabelSelector, path.Child("labelSelector"))
}
