package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Term is one pod affinity or anti-affinity term.
type Term struct {
	Owner       *Shape // the pods that carry it
	Anti        bool
	Required    bool
	Weight      int64 // of a preferred term
	Index       int   // in its list in the manifest
	TopologyKey string
	Selector    Selector

	// A pod must be in one of Namespaces, or in one that NamespaceSelector matches.
	Namespaces        []string
	NamespaceSelector Selector
	NamesNamespaces   bool // rather than leaving it at its owner's
}

// Selects reports whether the term is about pods of this shape.
func (t *Term) Selects(s *Snapshot, pod *Shape) bool {
	if !t.Selector.Matches(pod.Labels) {
		return false
	}
	return slices.Contains(t.Namespaces, pod.Namespace) || t.NamespaceSelector.Everything() ||
		!t.NamespaceSelector.Nothing && t.NamespaceSelector.Matches(s.NamespaceLabels(pod.Namespace))
}

// SelectsAs reports whether another term is written to select the same pods.
func (t *Term) SelectsAs(other *Term) bool {
	return t.Selector.Equal(other.Selector) && slices.Equal(t.Namespaces, other.Namespaces) && t.NamespaceSelector.Equal(other.NamespaceSelector)
}

func termsOf(owner *Shape, affinity *corev1.Affinity) (terms []*Term) {
	add := func(anti bool, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			terms = append(terms, newTerm(Term{Owner: owner, Anti: anti, Required: true, Index: i}, &required[i]))
		}
		for i, p := range preferred {
			terms = append(terms, newTerm(Term{Owner: owner, Anti: anti, Weight: int64(p.Weight), Index: i}, &p.PodAffinityTerm))
		}
	}
	if affinity == nil {
		return nil
	}
	if a := affinity.PodAffinity; a != nil {
		add(false, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		add(true, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return terms
}

// newTerm does not read matchLabelKeys: admission has merged them into the selector.
func newTerm(t Term, from *corev1.PodAffinityTerm) *Term {
	t.TopologyKey, t.Selector = from.TopologyKey, SelectorOf(from.LabelSelector)
	t.Namespaces, t.NamespaceSelector = from.Namespaces, SelectorOf(from.NamespaceSelector)
	t.NamesNamespaces = len(from.Namespaces) > 0 || from.NamespaceSelector != nil
	if !t.NamesNamespaces {
		t.Namespaces = []string{t.Owner.Namespace}
	}
	return &t
}
