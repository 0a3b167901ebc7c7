package supply

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// requirement is one of a NodePool, or of a pod.
type requirement struct {
	corev1.NodeSelectorRequirement
	// MinValues is how many values of the key the instance types that a claim leaves open must span.
	MinValues int `json:"minValues"`
}

func oneOf(key string, values ...string) requirement {
	return requirement{NodeSelectorRequirement: corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}}
}

// allows has the scheduler's operators, and Karpenter's Gte and Lte.
func (r *requirement) allows(value string, labelled bool) bool {
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		return labelled && slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpNotIn:
		return !labelled || !slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpExists:
		return labelled
	case corev1.NodeSelectorOpDoesNotExist:
		return !labelled
	}
	if len(r.Values) != 1 {
		return false
	}
	have, errHave := strconv.ParseInt(value, 10, 64)
	bound, errBound := strconv.ParseInt(r.Values[0], 10, 64)
	return errHave == nil && errBound == nil && (have > bound && (r.Operator == corev1.NodeSelectorOpGt || r.Operator == "Gte") ||
		have < bound && (r.Operator == corev1.NodeSelectorOpLt || r.Operator == "Lte") || have == bound && (r.Operator == "Gte" || r.Operator == "Lte"))
}

// requirements are by key.
type requirements map[string][]requirement

func (all requirements) add(more ...requirement) {
	for _, r := range more {
		r.Key = canonical(r.Key)
		same := func(old requirement) bool {
			return old.Operator == r.Operator && old.MinValues == r.MinValues && slices.Equal(old.Values, r.Values)
		}
		if !slices.ContainsFunc(all[r.Key], same) {
			all[r.Key] = append(all[r.Key], r)
		}
	}
}

func (all requirements) addTerm(term corev1.NodeSelectorTerm) {
	for _, e := range term.MatchExpressions {
		all.add(requirement{NodeSelectorRequirement: e})
	}
}

func (all requirements) allow(key, value string, labelled bool) bool {
	for i := range all[key] {
		if !all[key][i].allows(value, labelled) {
			return false
		}
	}
	return true
}

// listed returns the values that a key is confined to, if it is.
func (all requirements) listed(key string) (values []string, confined bool) {
	for _, r := range all[key] {
		if r.Operator == corev1.NodeSelectorOpIn {
			return slices.DeleteFunc(slices.Clone(r.Values), func(value string) bool { return !all.allow(key, value, true) }), true
		}
	}
	return nil, false
}

// candidates returns values of a key that between them meet any of its requirements that can be met.
func (all requirements) candidates(key string) (values []string) {
	for _, r := range all[key] {
		values = append(values, r.Values...)
		if len(r.Values) != 1 || r.Operator == corev1.NodeSelectorOpIn || r.Operator == corev1.NodeSelectorOpNotIn {
			continue
		}
		if bound, err := strconv.ParseInt(r.Values[0], 10, 32); err == nil {
			values = append(values, strconv.FormatInt(bound+1, 10), strconv.FormatInt(max(bound-1, 0), 10))
		}
	}
	return values
}

// nodeTerms returns a pod's selector as a term, and the alternatives that it requires.
func nodeTerms(spec *corev1.PodSpec) (selector corev1.NodeSelectorTerm, alternatives []corev1.NodeSelectorTerm) {
	for key, value := range spec.NodeSelector {
		selector.MatchExpressions = append(selector.MatchExpressions, oneOf(key, value).NodeSelectorRequirement)
	}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		alternatives = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return selector, alternatives
}

// Preferences returns the nodes that a pod would rather have.
func Preferences(spec *corev1.PodSpec) []corev1.PreferredSchedulingTerm {
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil {
		return a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// Accepts returns a test of whether a pod's selector and node affinity leave a label's value open to it.
func Accepts(spec *corev1.PodSpec, key string) func(value string) bool {
	own := requirements{}
	selector, alternatives := nodeTerms(spec)
	if own.addTerm(selector); len(alternatives) == 1 {
		own.addTerm(alternatives[0])
	}
	return func(value string) bool { return own.allow(canonical(key), value, true) }
}
