package fixes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// No fix takes back what its question supposes. These tell that from what really is.

// observed returns an object as it is in the cluster, or nil if only the question has it.
func observed[T manifest.Object](s *Search, namespace, name string) T {
	return cluster.Get[T](s.Base.Observed(), namespace, name)
}

// takenAway reports whether the question has cordoned, drained or failed a node.
func (s *Search) takenAway(name string) bool {
	was, is := observed[*corev1.Node](s, "", name), cluster.Get[*corev1.Node](s.Base, "", name)
	if was == nil || is == nil || was.Spec.Unschedulable != is.Spec.Unschedulable || len(was.Spec.Taints) < len(is.Spec.Taints) {
		return true
	}
	before := s.Base.Observed()
	n, _ := before.NodeNamed(name)
	return slices.ContainsFunc(before.Node(n).Pods, func(pod *cluster.Pod) bool {
		now := s.Base.Pod(pod.Path)
		return !pod.Terminating && (now == nil || now.Node != name)
	})
}

// supposesTaint reports whether the question has given a node a taint.
func (s *Search) supposesTaint(node string, taint corev1.Taint) bool {
	was := observed[*corev1.Node](s, "", node)
	return was != nil && !slices.ContainsFunc(was.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
}

// knows reports whether the reader may hear of a namespace's objects.
func (s *Search) knows(namespace string) bool { return s.Namer == nil || s.Namer.Knows(namespace) }
