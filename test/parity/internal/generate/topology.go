package generate

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	namespaces = []string{"default", "team-a", "team-b"}
	apps       = []string{"web", "db", "cache"}
	tiers      = []string{"front", "back"}
	ordinals   = []string{"0", "1", "2"}
	// Keys repeat to be picked more often.
	topologyKeys = []string{hostKey, hostKey, zoneKey, zoneKey, "rack"}
)

func (g *generator) namespace() string {
	if g.percent(75) {
		return namespaces[0]
	}
	return pick(g.dice, namespaces...)
}

func (g *generator) podLabels() map[string]string {
	labels := map[string]string{}
	if g.percent(92) {
		labels["app"] = pick(g.dice, apps...)
	}
	if g.percent(55) {
		labels["tier"] = pick(g.dice, tiers...)
	}
	if g.percent(50) {
		labels["version"] = pick(g.dice, "1", "2")
	}
	if g.percent(40) {
		labels[appsv1.PodIndexLabel] = pick(g.dice, ordinals...)
	}
	return labels
}

// labelAsItsOwn gives a pod that has an ordinal another, and labels that no other pod has: one
// that Berth knows to be such, and at times one that it does not.
func (g *generator) labelAsItsOwn(pod *corev1.Pod) {
	if _, numbered := pod.Labels[appsv1.PodIndexLabel]; numbered {
		pod.Labels[appsv1.PodIndexLabel], pod.Labels[appsv1.StatefulSetPodNameLabel] = pick(g.dice, ordinals...), pod.Name
		if g.percent(20) {
			pod.Labels["serial"] = pod.Name
		}
	}
}

// ownRequirement is about a label that sets replicas apart.
func (g *generator) ownRequirement() metav1.LabelSelectorRequirement {
	if g.percent(60) {
		return g.requirement(appsv1.PodIndexLabel, ordinals)
	}
	return g.requirement(pick(g.dice, appsv1.StatefulSetPodNameLabel, "serial"), []string{podName(g.serial), podName(g.serial + 2), podName(g.IntN(g.serial + 1))})
}

func matching(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

// podSelector is at times nil, which matches nothing, or empty, which matches all.
func (g *generator) podSelector() *metav1.LabelSelector {
	switch {
	case g.percent(3):
		return nil
	case g.percent(5):
		return &metav1.LabelSelector{}
	case g.percent(12):
		selector := pick(g.dice, &metav1.LabelSelector{}, matching("app", pick(g.dice, apps...)))
		selector.MatchExpressions = []metav1.LabelSelectorRequirement{g.ownRequirement()}
		return selector
	case g.percent(55):
		return matching("app", pick(g.dice, apps...))
	case g.percent(25):
		selector := matching("app", pick(g.dice, apps...))
		selector.MatchExpressions = []metav1.LabelSelectorRequirement{g.requirement("tier", tiers)}
		return selector
	}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		pick(g.dice, g.requirement("app", apps), g.requirement("tier", tiers)),
	}}
}

func (g *generator) requirement(key string, values []string) metav1.LabelSelectorRequirement {
	if g.percent(30) {
		return metav1.LabelSelectorRequirement{Key: key, Operator: pick(g.dice, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)}
	}
	return metav1.LabelSelectorRequirement{Key: key, Operator: pick(g.dice, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), Values: some(g.dice, 2, values...)}
}

func (g *generator) spreadConstraints() (constraints []corev1.TopologySpreadConstraint) {
	type slot struct {
		key    string
		action corev1.UnsatisfiableConstraintAction
	}
	taken := map[slot]bool{}
	for range g.between(1, 3) {
		s := slot{pick(g.dice, topologyKeys...), pick(g.dice, corev1.DoNotSchedule, corev1.ScheduleAnyway)}
		if taken[s] {
			continue
		}
		taken[s] = true
		c := corev1.TopologySpreadConstraint{
			MaxSkew: pick[int32](g.dice, 1, 1, 2, 3), TopologyKey: s.key, WhenUnsatisfiable: s.action,
			LabelSelector:      g.podSelector(),
			NodeAffinityPolicy: maybe(g.dice, 40, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore),
			NodeTaintsPolicy:   maybe(g.dice, 50, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore),
		}
		if s.action == corev1.DoNotSchedule {
			c.MinDomains = maybe[int32](g.dice, 25, 1, 2, 3, 4, 8)
		}
		if c.LabelSelector != nil && g.percent(20) {
			c.MatchLabelKeys = []string{pick(g.dice, "version", "version", appsv1.PodIndexLabel)}
		}
		constraints = append(constraints, c)
	}
	return constraints
}

func (g *generator) affinity() *corev1.Affinity {
	var affinity corev1.Affinity
	if g.plays(nodeAffinity, 55) {
		affinity.NodeAffinity = g.nodeAffinity()
	}
	if g.plays(podAffinity, 35) {
		required, preferred := g.podTerms(50)
		affinity.PodAffinity = &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  required,
			PreferredDuringSchedulingIgnoredDuringExecution: preferred,
		}
	}
	if g.plays(podAffinity, 35) {
		required, preferred := g.podTerms(40)
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  required,
			PreferredDuringSchedulingIgnoredDuringExecution: preferred,
		}
	}
	if affinity == (corev1.Affinity{}) {
		return nil
	}
	return &affinity
}

func (g *generator) podTerms(chanceRequired int) (required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	if g.percent(chanceRequired) {
		required = several(g.dice, 2, g.podTerm)
	}
	if g.percent(60) {
		preferred = several(g.dice, 2, func() corev1.WeightedPodAffinityTerm {
			return corev1.WeightedPodAffinityTerm{Weight: g.weight(), PodAffinityTerm: g.podTerm()}
		})
	}
	return required, preferred
}

func (g *generator) podTerm() corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: pick(g.dice, topologyKeys...), LabelSelector: g.podSelector()}
	if g.percent(20) {
		term.Namespaces = some(g.dice, 2, namespaces...)
	}
	if g.percent(20) {
		term.NamespaceSelector = pick(g.dice,
			&metav1.LabelSelector{},
			matching(corev1.LabelMetadataName, g.namespace()),
			&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{g.requirement("stage", stages)}})
	}
	return term
}
