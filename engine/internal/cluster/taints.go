package cluster

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// Restrict changes a node's taints, its cordon or its annotations, and nothing else. It is quicker than PutObject.
func (f *Fork) Restrict(name string, edit func(*corev1.Node)) {
	object := Get[*corev1.Node](&f.state, "", name)
	n, node := f.editNode(name)
	f.indexRestrictions(n, node, object, false)
	edit(object)
	f.indexRestrictions(n, node, object, true)
	f.state.objects.Edit(f.owner, manifest.Node).Set(f.owner, name, &Entry{Record: manifest.Encode(object)})
}

func (f *Fork) indexRestrictions(n NodeID, node *Node, object *corev1.Node, add bool) {
	s, o := &f.state, f.owner
	if node.Taints = nil; add {
		node.Taints = object.Spec.Taints
	}
	if object.Spec.Unschedulable {
		s.cordoned.set(o, n, add)
	}
	for _, taint := range object.Spec.Taints {
		key := taint.ToString()
		tainted := s.taints.Edit(o, key)
		tainted.Taint = corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
		if tainted.Nodes.set(o, n, add); tainted.Nodes.Empty() {
			s.taints.Delete(o, key)
		}
	}
}

// IsTransient reports whether a taint says that a node is unwell, not yet ready or leaving, rather
// than what it is for. Agents that must start before other pods have such taints of their own.
func IsTransient(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/") ||
		IsLeaving(taint) || waiting.MatchString(taint.Key)
}

// IsLeaving reports whether a taint says that a node is about to be removed.
func IsLeaving(taint corev1.Taint) bool { return leaving.MatchString(taint.Key) }

var (
	waiting = regexp.MustCompile(`(?i)(not-?ready|/unregistered|/uninitialized|maintenance|reboot|(^|/)drain(ing)?)$`)
	leaving = regexp.MustCompile(`^(ToBeDeletedByClusterAutoscaler|karpenter\.sh/disrupt(ed|ion)|aws-node-termination-handler/.*|.*/impending-node-termination)$`)
)
