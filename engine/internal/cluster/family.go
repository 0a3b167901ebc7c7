package cluster

import (
	"iter"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Some controllers give each pod labels of its own, and with them claims. Such a pod has a
// shape to itself, which is whole. But the indexes, other than that of claims, have only its
// family: the shape without those parts, which its replicas share. A search takes a family
// apart if its selector names such a label, so which labels these are changes no answer.
var ownLabels = [...]string{
	appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation,
	"training.kubeflow.org/replica-index", "spark-exec-id",
}

// IsOwnLabel reports whether a label is one that sets replicas apart.
func IsOwnLabel(key string) bool { return slices.Contains(ownLabels[:], key) }

// NamesOwnLabel reports whether the selector may tell apart the pods of a family.
func (s Selector) NamesOwnLabel() bool {
	return slices.ContainsFunc(s.Requirements, func(r metav1.LabelSelectorRequirement) bool { return IsOwnLabel(r.Key) })
}

// CommonLabels returns a copy of some labels, without those that set replicas apart.
func CommonLabels(labels map[string]string) map[string]string {
	common := maps.Clone(labels)
	for _, key := range ownLabels {
		delete(common, key)
	}
	return common
}

// Family returns the shape that the indexes have for this one's pods.
func (s *Shape) Family() *Shape {
	if s.family != nil {
		return s.family
	}
	return s
}

// Sibling returns the shape of a pod that differs from this one's only in its own labels and its claims.
func (s *Shape) Sibling(labels map[string]string, claims []Claim) *Shape {
	own := *s.Family()
	own.Labels, own.Claims, own.family = labels, claims, s.Family()
	return &own
}

// Has reports whether a pod is among those of a shape that a snapshot has yielded.
func (s *Shape) Has(pod *Pod) bool { return pod.Shape == s || pod.family == s }

// Apart yields a family's pods' own shapes, or else the shape itself.
func (s *Snapshot) Apart(shape *Shape) iter.Seq[*Shape] {
	return func(yield func(*Shape) bool) {
		if !shape.varied || shape.family != nil {
			yield(shape)
			return
		}
		for _, pod := range s.groupOf(shape).members.All() {
			if !yield(pod.Shape) {
				return
			}
		}
	}
}

// Matching yields the shape, or those of its pods' own, that a selector matches.
func (s *Snapshot) Matching(shape *Shape, selector Selector) iter.Seq[*Shape] {
	return func(yield func(*Shape) bool) {
		if !shape.varied || !selector.NamesOwnLabel() {
			_ = selector.Matches(shape.Labels) && yield(shape)
			return
		}
		for own := range s.Apart(shape) {
			if selector.Matches(own.Labels) && !yield(own) {
				return
			}
		}
	}
}

// indexMember files a pod that has a shape to itself.
func (f *Fork) indexMember(g *group, p *Pod, add bool) {
	setIf(f.owner, &g.members, p.Path, p, add)
	f.indexClaims(p.Shape, p.Path, add)
}
