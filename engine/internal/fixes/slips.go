package fixes

import (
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
			edits = append(edits, labelSlip(attempt.View, c, cause), eitherSlip(attempt.Plan.Conditions(), c, cause))
		case rules.Request:
			edits = append(edits, resourceSlip(attempt.View, cause.Name))
		case rules.PodAffinity:
			edits = s.companySlips(attempt)
		case nil:
			if c.Rule == rules.NodeName {
				edits = append(edits, nodeNameSlip(attempt.View, attempt.Admitted().Spec.NodeName))
			}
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
	if found || len(values) != 1 {
		return key, found
	}
	// A value that tells something by itself, and is under only one key, gives the key away.
	if _, err := strconv.Atoi(values[0]); err == nil || near.Name(values[0], "true") || near.Name(values[0], "false") {
		return "", false
	}
	holders := slices.DeleteFunc(slices.Collect(s.LabelKeys()), func(key string) bool { return s.Topology(key).Named(values[0]) == cluster.NoDomain })
	// A key that nodes have is given up only for another of its sort: a zone for a region, a pool for a node group.
	if len(holders) != 1 || holders[0] == written || !s.Topology(written).Nodes.Empty() && !sameSort(written, holders[0]) {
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

// eitherSlip is for two expressions of one term that each want another value of a key. A node
// must meet both, where their author meant it to meet either.
func eitherSlip(conditions []*rules.Condition, c *rules.Condition, label rules.Label) *edit {
	lists := func(l rules.Label) bool {
		return l.From == rules.FromExpression && l.Operator == corev1.NodeSelectorOpIn
	}
	for _, other := range conditions {
		first, _ := other.Cause.(rules.Label)
		if !lists(label) || !lists(first) || other.Term != c.Term || first.Key != label.Key || first.Index >= label.Index ||
			!explain.Contradictory([]*rules.Condition{other, c}) {
			continue
		}
		values := slices.Concat(first.Values, label.Values)
		description := words.Say("did you mean either? Select %s, in one expression", cluster.DescribeRequirement(label.Key, string(label.Operator), values))
		return onPod(EditPod, "correct "+c.Path, 1, description, func(spec *corev1.PodSpec) {
			if list := requirementsWith(spec, c.Term-1, label); list != nil {
				(*list)[first.Index].Values = values
				*list = slices.Delete(*list, label.Index, label.Index+1)
			}
		}).corrects()
	}
	return nil
}

func nodeNameSlip(s *cluster.Snapshot, written string) *edit {
	name, found := explain.NodeNear(s, written)
	if !found {
		return nil
	}
	return onPod(EditPod, "correct nodeName", 1, words.Say("did you mean %s? Set nodeName to that", words.Node(name)),
		func(spec *corev1.PodSpec) { spec.NodeName = name }).corrects()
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
