package fixes

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/near"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// slips returns the corrections of each condition that names what does not exist, beside something that does.
func (s *Search) slips(attempt *schedule.Attempt) map[*rules.Condition][]*edit {
	slips := map[*rules.Condition][]*edit{}
	for _, c := range attempt.Plan.Conditions() {
		var edits []*edit
		switch cause := c.Cause.(type) {
		case rules.Label:
			edits = append(edits, labelSlip(attempt.View, c, cause))
		case rules.Request:
			edits = append(edits, resourceSlip(attempt.View, cause.Name))
		case rules.PodAffinity:
			edits = s.companySlips(attempt)
		}
		if edits = slices.DeleteFunc(edits, func(e *edit) bool { return e == nil }); len(edits) > 0 {
			slips[c] = edits
		}
	}
	return slips
}

// valueNear returns the value of a label that a written one stands for. Those that machines
// make are long, and people write only a part.
func valueNear(s *cluster.Snapshot, key, written string) (string, bool) {
	topology := s.Topology(key)
	if topology.Named(written) != cluster.NoDomain {
		return written, true
	}
	long := key == corev1.LabelHostname || platform.MatchString(key)
	return near.Best(written, topology.Values(), func(a, b string) bool { return near.Name(a, b) || long && len(a) < len(b) && near.Part(a, b) })
}

// keyNear returns the key that a written one stands for, and which has one of some values, if any are given.
func keyNear(s *cluster.Snapshot, written string, values []string) (string, bool) {
	key, found := near.Best(written, s.LabelKeys(), func(a, b string) bool {
		return near.Key(a, b) && (values == nil || slices.ContainsFunc(values, func(value string) bool { _, has := valueNear(s, b, value); return has }))
	})
	if found || len(values) != 1 || !s.Topology(written).Nodes.Empty() {
		return key, found
	}
	// A value that tells something by itself, and is under only one key, gives the key away.
	if _, err := strconv.Atoi(values[0]); err == nil || near.Name(values[0], "true") || near.Name(values[0], "false") {
		return "", false
	}
	holders := slices.DeleteFunc(slices.Collect(s.LabelKeys()), func(key string) bool { return s.Topology(key).Named(values[0]) == cluster.NoDomain })
	if len(holders) != 1 {
		return "", false
	}
	return holders[0], true
}

func labelSlip(s *cluster.Snapshot, c *rules.Condition, label rules.Label) *edit {
	const handWritten = 8 // a longer list is a program's, and each value may be compared with every node's
	if !explain.Demands(label) || label.From == rules.FromField || c.Fails.Empty() || len(label.Values) > handWritten {
		return nil
	}
	meant := *label.DeepCopy()
	var guess words.Word
	correctValues := func() {
		for i, written := range label.Values {
			if value, found := valueNear(s, meant.Key, written); found && value != written && !slices.Contains(label.Values, value) {
				meant.Values[i], guess = value, words.ValueOf(meant.Key, value)
			}
		}
	}
	if correctValues(); guess.Sort == "" {
		if c.Fails.Len() < s.Nodes().Len() {
			return nil
		}
		key, found := keyNear(s, label.Key, label.Values)
		if !found {
			return nil
		}
		meant.Key = key
		correctValues()
		guess = words.Key(key)
	}
	step := words.Say("Select %s", cluster.DescribeRequirement(meant.Key, string(meant.Operator), meant.Values))
	if label.From == rules.FromSpread {
		step = words.Say("Spread over that, in place of %s", words.Key(label.Key))
	}
	description, term := words.Say("did you mean %s? %s", guess, step), c.Term-1
	if guess.Text == "" {
		description = words.Say("did you mean the empty value? %s", step)
	}
	return onPod(EditPod, "correct "+c.Path, 1, description, func(spec *corev1.PodSpec) {
		switch label.From {
		case rules.FromNodeSelector:
			if dropRequirement(spec, term, label) {
				spec.NodeSelector[meant.Key] = meant.Values[0]
			}
		case rules.FromSpread:
			if 0 <= label.Index && label.Index < len(spec.TopologySpreadConstraints) {
				spec.TopologySpreadConstraints[label.Index].TopologyKey = meant.Key
			}
		default:
			if list := requirementsWith(spec, term, label); list != nil {
				(*list)[label.Index] = meant
			}
		}
	}).corrects()
}

// resourceSlip is for a device that no node has under that name. One vendor's other
// resources, such as the slices of a GPU, are another matter than a slip.
func resourceSlip(s *cluster.Snapshot, written corev1.ResourceName) *edit {
	if !cluster.IsExtended(written) || largest(s, written) > 0 {
		return nil
	}
	var offered []string
	for name := range s.Resources() {
		if cluster.IsExtended(name) && largest(s, name) > 0 {
			offered = append(offered, string(name))
		}
	}
	sameVendor := func(a, b string) bool {
		return near.Name(path.Dir(a), path.Dir(b)) || near.Part(path.Dir(a), path.Dir(b))
	}
	found, exists := near.Best(string(written), slices.Values(offered), sameVendor)
	if !exists {
		return nil
	}
	name := corev1.ResourceName(found)
	e := onPod(EditPod, "correct "+string(written), 1, words.Say("ask for %s in place of %s", words.Resource(name), words.Resource(written)), func(spec *corev1.PodSpec) {
		eachRequirements(spec, func(_ string, r *corev1.ResourceRequirements) {
			for _, list := range []corev1.ResourceList{r.Requests, r.Limits} {
				if quantity, has := list[written]; has {
					list[name] = quantity
					delete(list, written)
				}
			}
		})
	})
	if !near.Key(string(written), found) {
		return e.costs(Margin, words.Say("it gets another device, or a part of one"))
	}
	e.description = words.Say("did you mean %s? Ask for that, in place of %s", words.Resource(name), words.Resource(written))
	return e.corrects()
}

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
			values := map[string]bool{}
			for _, shape := range view.ShapesIn(namespace) {
				if value, has := shape.Labels[r.Key]; has && len(r.Values) == 1 {
					values[value] = true
				}
			}
			if len(values) == 0 || values[r.Values[0]] {
				continue
			}
			if value, found := near.Best(r.Values[0], slices.Values(slices.Sorted(maps.Keys(values))), near.Name); found {
				correct(words.Say("did you mean %s? Look for that in the pod affinity", words.Label(r.Key, value)), func(t *corev1.PodAffinityTerm) { reselect(t, r.Key, value) })
			}
		}
	}
	return edits
}

func reselect(term *corev1.PodAffinityTerm, key, value string) {
	selector := orNew(&term.LabelSelector)
	if _, has := selector.MatchLabels[key]; has {
		selector.MatchLabels[key] = value
	}
	for i, e := range selector.MatchExpressions {
		if e.Key == key && len(e.Values) == 1 {
			selector.MatchExpressions[i].Values = []string{value}
		}
	}
}

// namesOf returns those of the objects of a kind, in a namespace or, if that is empty, of the cluster.
func namesOf[T manifest.Object](s *cluster.Snapshot, namespace string) (names []string) {
	for object := range cluster.List[T](s, namespace) {
		names = append(names, object.GetName())
	}
	return names
}

// classSlip is for a field that names a class that does not exist.
func classSlip[T manifest.Object](s *cluster.Snapshot, field words.Plain, written string, set func(*corev1.PodSpec, string), builtIn ...string) *edit {
	names := append(namesOf[T](s, ""), builtIn...)
	name, found := near.Best(written, slices.Values(names), near.Name)
	if !found { // "critical" is no way to say "system-node-critical"
		name, found = near.Best(written, slices.Values(names), func(a, b string) bool { return near.Part(a, b) && !slices.Contains(builtIn, b) })
	}
	if !found || slices.Contains(names, written) {
		return nil
	}
	return onPod(EditPod, "correct "+string(field), 1, words.Say("did you mean %s? Set %s to that", words.Name(name), field),
		func(spec *corev1.PodSpec) { set(spec, name) }).corrects()
}
