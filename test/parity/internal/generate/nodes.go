package generate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

const (
	hostKey = corev1.LabelHostname
	zoneKey = corev1.LabelTopologyZone
	// ebsZoneKey is the key that a migrated volume's zone is translated to.
	ebsZoneKey = "topology.ebs.csi.aws.com/zone"
)

var (
	// A GCE disk can be translated only if its zone is spelt like this.
	zones = []string{"eu-west-a", "eu-west-b", "eu-west-c"}

	nodeLabelKeys   = []string{zoneKey, "rack", "disk", "generation"}
	nodeLabelValues = map[string][]string{
		zoneKey:      zones,
		"rack":       {"r0", "r1", "r2", "r3", ""},
		"disk":       {"ssd", "hdd"},
		"generation": {"1", "2", "3", "10", "old"},
	}

	taintKeys    = []string{"dedicated", "spot", corev1.TaintNodeUnschedulable}
	taintValues  = []string{"", "x", "y"}
	taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

	knownImages = []corev1.ContainerImage{
		{Names: []string{"tiny:1"}, SizeBytes: 9 << 20},
		{Names: []string{"web:1", "web@sha256:0123"}, SizeBytes: 310_000_007},
		{Names: []string{"db:latest"}, SizeBytes: 700 << 20},
		{Names: []string{"registry.example.com:5000/model:latest"}, SizeBytes: 3 << 30},
	}
	imageReferences = []string{"tiny:1", "web:1", "web:2", "web@sha256:0123", "db", "db:latest", "registry.example.com:5000/model"}

	declarable = []string{"RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport", "VolumeBindMountOptions"}
)

func (g *generator) node(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: named("", name)}
	node.Labels = g.nodeLabels(name)
	node.Status.Allocatable = g.allocatable()
	node.Spec.Unschedulable = g.plays(taints, 12)
	if g.plays(taints, 50) {
		for _, key := range some(g.dice, 3, taintKeys...) {
			effect := corev1.TaintEffectPreferNoSchedule
			if g.percent(55) {
				effect = pick(g.dice, taintEffects...)
			}
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: pick(g.dice, taintValues...), Effect: effect})
		}
	}
	if g.plays(images, 70) {
		node.Status.Images = some(g.dice, 3, knownImages...)
	}
	for _, feature := range declarable {
		if g.plays(features, 60) {
			node.Status.DeclaredFeatures = append(node.Status.DeclaredFeatures, feature)
		}
	}
	return node
}

func (g *generator) nodeLabels(name string) map[string]string {
	labels := map[string]string{}
	switch {
	case g.percent(88):
		labels[hostKey] = name
	case g.percent(60): // nothing makes a hostname unique
		labels[hostKey] = g.nodeName()
	}
	for _, key := range nodeLabelKeys {
		if g.percent(85) {
			labels[key] = pick(g.dice, nodeLabelValues[key]...)
		}
	}
	for _, key := range []string{ebsZoneKey, corev1.LabelFailureDomainBetaZone} {
		if g.plays(claims, 25) {
			labels[key] = pick(g.dice, zones...)
		}
	}
	if g.plays(claims, 40) {
		labels[corev1.LabelTopologyRegion] = fmt.Sprint("region-", g.IntN(2))
	}
	return labels
}

func (g *generator) toleration() corev1.Toleration {
	t := corev1.Toleration{Operator: corev1.TolerationOpExists}
	if g.percent(88) {
		t.Key = pick(g.dice, taintKeys...)
		if g.percent(50) {
			t.Operator, t.Value = pick(g.dice, corev1.TolerationOpEqual, ""), pick(g.dice, taintValues...)
		}
	}
	if g.percent(50) {
		t.Effect = pick(g.dice, taintEffects...)
	}
	return t
}

func (g *generator) nodeSelector() map[string]string {
	selector := map[string]string{}
	for _, key := range some(g.dice, pick(g.dice, 1, 1, 2), nodeLabelKeys...) {
		selector[key] = pick(g.dice, nodeLabelValues[key]...)
	}
	return selector
}

func (g *generator) nodeAffinity() *corev1.NodeAffinity {
	affinity := &corev1.NodeAffinity{}
	if g.percent(60) {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: several(g.dice, 2, g.nodeTerm)}
	}
	if g.percent(60) {
		affinity.PreferredDuringSchedulingIgnoredDuringExecution = several(g.dice, 3, func() corev1.PreferredSchedulingTerm {
			return corev1.PreferredSchedulingTerm{Weight: g.weight(), Preference: g.nodeTerm()}
		})
	}
	return affinity
}

func (g *generator) weight() int32 { return int32(g.between(1, 100)) }

// nodeTerm is sometimes empty, and then matches nothing.
func (g *generator) nodeTerm() (term corev1.NodeSelectorTerm) {
	byName := g.percent(25)
	if byName {
		term.MatchFields = several(g.dice, 2, func() corev1.NodeSelectorRequirement {
			operator := pick(g.dice, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
			return corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: operator, Values: []string{g.nodeName()}}
		})
	}
	if byName && g.percent(30) || !byName && g.percent(95) {
		term.MatchExpressions = several(g.dice, 2, g.nodeRequirement)
	}
	return term
}

func (g *generator) nodeRequirement() corev1.NodeSelectorRequirement {
	r := corev1.NodeSelectorRequirement{Key: pick(g.dice, nodeLabelKeys...)}
	switch g.IntN(8) {
	case 0:
		r.Operator = pick(g.dice, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)
	case 1:
		r.Key, r.Operator = "generation", pick(g.dice, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt)
		r.Values = []string{pick(g.dice, "1", "2", "3", "9")}
	case 2:
		r.Key, r.Operator = hostKey, pick(g.dice, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn)
		r.Values = some(g.dice, 4, g.nodeNames...)
	case 3, 4:
		r.Operator, r.Values = corev1.NodeSelectorOpNotIn, some(g.dice, 2, nodeLabelValues[r.Key]...)
	default:
		r.Operator, r.Values = corev1.NodeSelectorOpIn, some(g.dice, 3, nodeLabelValues[r.Key]...)
	}
	return r
}
