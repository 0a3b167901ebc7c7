package supply

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/workload"
)

// interests are what some pods and the DaemonSets can tell of a node's labels. A catalogue
// has thousands of offers, and they can tell apart a few dozen.
type interests struct {
	asked   requirements
	exact   map[string]bool // keys whose every value differs, as a topology's do
	aliased map[string]bool // the keys as they were written
	keys    []string
	classes map[label]string
}

func interestsOf(s *cluster.Snapshot, wants []Want) *interests {
	in := &interests{asked: requirements{}, exact: map[string]bool{corev1.LabelTopologyZone: true}, aliased: map[string]bool{}, classes: map[label]string{}}
	for _, spec := range workload.DaemonSpecs(s) {
		in.addSelection(spec)
	}
	for class := range cluster.List[*storagev1.StorageClass](s, "") {
		for _, term := range class.AllowedTopologies {
			for _, e := range term.MatchLabelExpressions {
				in.addTerm(corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{oneOf(e.Key, e.Values...).NodeSelectorRequirement}})
			}
		}
	}
	for _, w := range wants {
		in.addPod(s, w)
	}
	delete(in.asked, corev1.LabelHostname) // each new node has its own
	delete(in.exact, corev1.LabelHostname)
	in.keys = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(in.asked)), maps.Keys(in.exact)))))
	return in
}

func (in *interests) addPod(s *cluster.Snapshot, w Want) {
	spec := &w.Pod.Spec
	in.addSelection(spec)
	for _, preferred := range Preferences(spec) {
		in.addTerm(preferred.Preference)
	}
	in.addTerms(w.Profile.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	for _, spread := range slices.Concat(spec.TopologySpreadConstraints, w.Profile.DefaultSpread) {
		in.exact[canonical(spread.TopologyKey)] = true
	}
	for _, term := range w.Shape.Terms {
		in.exact[canonical(term.TopologyKey)] = true
	}
	for term := range s.TermsSelecting(w.Shape) {
		in.exact[canonical(term.TopologyKey)] = true
	}
	if len(spec.ResourceClaims) > 0 { // devices come with the machine
		in.exact[corev1.LabelInstanceTypeStable] = true
	}
	for _, c := range w.Shape.Claims {
		claim := cluster.Get[*corev1.PersistentVolumeClaim](s, w.Shape.Namespace, c.Name)
		if claim == nil {
			continue
		}
		if volume := cluster.Get[*corev1.PersistentVolume](s, "", claim.Spec.VolumeName); volume != nil && volume.Spec.NodeAffinity != nil {
			in.addTerms(volume.Spec.NodeAffinity.Required)
		}
	}
}

func (in *interests) addSelection(spec *corev1.PodSpec) {
	selector, alternatives := nodeTerms(spec)
	in.addTerm(selector)
	in.addTerms(&corev1.NodeSelector{NodeSelectorTerms: alternatives})
}

func (in *interests) addTerms(selector *corev1.NodeSelector) {
	for i := 0; selector != nil && i < len(selector.NodeSelectorTerms); i++ {
		in.addTerm(selector.NodeSelectorTerms[i])
	}
}

func (in *interests) addTerm(term corev1.NodeSelectorTerm) {
	for _, e := range term.MatchExpressions {
		if in.aliased[e.Key] = true; e.Key != corev1.LabelHostname {
			in.asked.add(requirement{NodeSelectorRequirement: e})
		}
	}
}

// classOf returns a text that two values of a label share if they cannot be told apart.
func (in *interests) classOf(key, value string, labelled bool) string {
	if !labelled {
		value = "\x00" // no label has it
	}
	if in.exact[key] {
		return value
	}
	class, known := in.classes[label{key, value}]
	if !known {
		met := make([]byte, len(in.asked[key]))
		for i := range met {
			if in.asked[key][i].allows(value, labelled) {
				met[i] = 1
			}
		}
		class = string(met)
		in.classes[label{key, value}] = class
	}
	return class
}
