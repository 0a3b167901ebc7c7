package schedule

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// warnOfPlatforms points out a pod that could land on nodes of another OS or architecture
// than most. No scheduler looks at what its images were built for.
func (b *Batch) warnOfPlatforms(a *Attempt) {
	r := a.recipe
	if !r.platformsSeen && !r.trusted {
		r.platformsSeen = true
		for _, key := range [...]string{corev1.LabelOSStable, corev1.LabelArchStable} {
			if odd := b.minority(key, a.Plan.Feasible()); odd != "" && !namesPlatform(r.Pod, key) && !b.selectsPool(r.Pod, key) {
				warning := words.Say("it does not select %s, and could land on a node that is %s, unlike others: its images must run there too, or it needs a nodeSelector",
					words.Key(key), words.Value(odd))
				r.worded.Warnings = append(slices.Clip(r.worded.Warnings), warning.For(b.options.Namer))
				a.Warnings = append(slices.Clip(a.Warnings), r.worded.Warnings[len(r.worded.Warnings)-1])
			}
		}
	}
}

// selectsPool reports whether a pod's node selector leaves only nodes that agree in a label.
func (b *Batch) selectsPool(pod *corev1.Pod, key string) bool {
	platforms := b.s.Topology(key)
	for label, value := range pod.Spec.NodeSelector {
		pools, pool, kinds := b.s.Topology(label), b.s.NewSet(), 0
		pools.Members(pools.Named(value)).AddTo(pool)
		for _, d := range platforms.Domains() {
			if platforms.Members(d).Meets(pool) {
				kinds++
			}
		}
		if kinds == 1 {
			return true
		}
	}
	return false
}

// minority returns a label's value that some of a set of nodes have, and that is not the
// commonest. Images are for Linux unless they say otherwise, however many nodes are not.
func (b *Batch) minority(key string, nodes cluster.NodeSet) string {
	topology, most := b.s.Topology(key), 0
	if topology.Size() < 2 {
		return ""
	}
	for _, d := range topology.Domains() {
		most = max(most, topology.Members(d).Len())
	}
	for value, d := range topology.Domains() {
		size := topology.Members(d).Len()
		odd := size < most || size == most && value != "amd64" && topology.Members(topology.Named("amd64")).Len() == most
		if key == corev1.LabelOSStable {
			odd = value != "linux"
		}
		if odd && topology.Members(d).Meets(nodes) {
			return value
		}
	}
	return ""
}

// namesPlatform is true too of a pod that tolerates a taint which does, or names its node.
func namesPlatform(pod *corev1.Pod, key string) bool {
	is := func(other string) bool { return other == key || other == "beta."+key }
	spec := &pod.Spec
	if spec.NodeName != "" || key == corev1.LabelOSStable && spec.OS != nil ||
		slices.ContainsFunc(slices.Collect(maps.Keys(spec.NodeSelector)), is) ||
		slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return is(t.Key) }) {
		return true
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	for _, term := range spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return is(r.Key) }) {
			return true
		}
	}
	return false
}
