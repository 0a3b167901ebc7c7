package fixes

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/near"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
)

// companySlips are for a pod affinity that looks for its pods by a wrong key or value, or in the wrong namespace.
func (s *Search) companySlips(attempt *schedule.Attempt) (edits []*edit) {
	view, namespace := attempt.View, attempt.Shape().Namespace
	for _, term := range attempt.Shape().Terms {
		if term.Anti || !term.Required {
			continue
		}
		correct := func(description words.Text, do func(*corev1.PodAffinityTerm)) {
			edits = append(edits, onPod(EditPod, fmt.Sprint("company ", term.Index, len(edits)), 1, description, func(spec *corev1.PodSpec) {
				if terms := orNew(&orNew(&spec.Affinity).PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution; term.Index < len(terms) {
					do(&terms[term.Index])
				}
			}).corrects())
		}
		if view.Topology(term.TopologyKey).Nodes.Empty() {
			if key, found := keyNear(view, term.TopologyKey, nil); found {
				correct(words.Say("did you mean %s? Make that the topologyKey of the pod affinity", words.Key(key)), func(t *corev1.PodAffinityTerm) { t.TopologyKey = key })
			}
		}
		query, elsewhere, found := cluster.NewQuery(term.Selector, ""), map[string]bool{}, false
		for shape := range view.Find(&query) {
			if found = found || term.Selects(view, shape); s.knows(shape.Namespace) {
				elsewhere[shape.Namespace] = true
			}
		}
		if found || term.NamesNamespaces || term.Selects(view, attempt.Shape()) {
			continue
		}
		if others := slices.Collect(maps.Keys(elsewhere)); len(others) == 1 {
			correct(words.Say("did you mean the pods in namespace %s? Name it in the pod affinity", words.Namespace(others[0])),
				func(t *corev1.PodAffinityTerm) { t.Namespaces = others })
		}
		for _, r := range term.Selector.Requirements {
			if key, value, found := podLabelNear(view, namespace, r.Key, r.Values); found {
				correct(words.Say("did you mean %s? Look for that in the pod affinity", words.Label(key, value)),
					func(t *corev1.PodAffinityTerm) { reselect(t, r.Key, key, value) })
			}
		}
	}
	return edits
}

// podLabelNear returns the label of some pod in a namespace that one which no pod has stands for.
// Either its value is near the written one, or its key is.
func podLabelNear(s *cluster.Snapshot, namespace, key string, values []string) (meantKey, meantValue string, found bool) {
	if len(values) != 1 {
		return "", "", false
	}
	ofKey, holders := map[string]bool{}, map[string]bool{}
	for _, shape := range s.ShapesIn(namespace) {
		for own, value := range shape.Labels {
			if own == key {
				ofKey[value] = true
			}
			if value == values[0] {
				holders[own] = true
			}
		}
	}
	if holders[key] {
		return "", "", false
	}
	sorted := func(set map[string]bool) iter.Seq[string] { return slices.Values(slices.Sorted(maps.Keys(set))) }
	if value, found := near.Best(values[0], sorted(ofKey), near.Name); found {
		return key, value, true
	}
	meantKey, found = near.Best(key, sorted(holders), func(a, b string) bool { return near.Key(a, b) || namesApp.MatchString(a) && namesApp.MatchString(b) })
	return meantKey, values[0], found
}

// namesApp matches the keys that one convention or another gives an application's name.
var namesApp = regexp.MustCompile(`(?i)^(app|k8s-app|name|app\.kubernetes\.io/name)$`)

func reselect(term *corev1.PodAffinityTerm, written, key, value string) {
	selector := orNew(&term.LabelSelector)
	if _, has := selector.MatchLabels[written]; has {
		delete(selector.MatchLabels, written)
		selector.MatchLabels[key] = value
	}
	for i, e := range selector.MatchExpressions {
		if e.Key == written && len(e.Values) == 1 {
			selector.MatchExpressions[i].Key, selector.MatchExpressions[i].Values = key, []string{value}
		}
	}
}
