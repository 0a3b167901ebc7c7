package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/manifest"
)

// Owner follows an object's controllers for as far as the inventory has them,
// and returns the last: a pod's Deployment, say, or else the pod itself.
func Owner(s *cluster.Snapshot, object manifest.Object) manifest.Object {
	if top, found := (*Memo)(nil).OperatorOf(s, cluster.ControllerOf(object).In(object.GetNamespace()), object.GetLabels()); found {
		return s.Object(top)
	}
	return nativeOwner(s, object)
}

// nativeOwner stops below any custom workload.
func nativeOwner(s *cluster.Snapshot, object manifest.Object) manifest.Object {
	for range 2 { // no chain is longer, and a loop must end
		owner := s.Object(cluster.ControllerOf(object).In(object.GetNamespace()))
		if template, _ := manifest.Template(owner); template == nil {
			break
		}
		object = owner
	}
	return object
}

// Replacement takes a pod out of the fork, and returns the one that its edited
// owner would make in its place, if any.
func Replacement(fork *cluster.Fork, edited manifest.Object, pod *corev1.Pod) ([]Pod, error) {
	fork.DeletePod(pod.Namespace + "/" + pod.Name)
	e := &expander{fork: fork, s: fork.View(), names: map[string]bool{}, replaced: pod}
	pods, err := e.expand(Subject{Object: edited, Stored: true, Edited: true})
	old := Pod{Name: pod.Name, Template: pod, Source: manifest.KeyOf(edited)}
	return slices.DeleteFunc(pods, func(p Pod) bool {
		return !old.Source.Kind.IsCustom() && TraitsOf(old.Source.Kind).Named && p.Name != old.Name || !old.ForSameNode(&p)
	}), err
}

// Disowns reports whether a controller would make no pod of this one's name, so that no edit to it reaches the pod.
func Disowns(s *cluster.Snapshot, owner manifest.Object, pod *corev1.Pod) bool {
	if !TraitsOf(manifest.KindOf(owner)).Named {
		return false
	}
	pods, err := Replacement(s.Fork(), owner, pod)
	return err == nil && len(pods) == 0
}

// ForSameNode reports whether another pod of the same controller is for the same node,
// if theirs is a kind whose pods belong to nodes.
func (p *Pod) ForSameNode(other *Pod) bool {
	return !TraitsOf(p.Source.Kind).PerNode || slices.Equal(rules.PinnedNodes(p.Template), rules.PinnedNodes(other.Template))
}

// StalePod returns the name of a pod in the inventory if its owner, given a new
// template, would leave it pending as it is.
func StalePod(s *cluster.Snapshot, owner manifest.Object, pod *Pod) string {
	if stored := s.Pod(pod.Path()); Of(owner).ReplacesPending() || stored == nil || stored.Node != "" {
		return ""
	}
	return pod.Name
}

// SourceOf names a pod's workload: its topmost controller in the inventory, or else
// the one that it names, or else itself.
func SourceOf(s *cluster.Snapshot, pod *corev1.Pod) manifest.Key {
	key := manifest.KeyOf(Owner(s, pod))
	if ref := cluster.ControllerOf(pod); ref.Kind != "" && key.Kind == manifest.Pod {
		return ref.In(pod.Namespace)
	}
	return key
}

// controllerLabels are those that Kubernetes' own controllers add to a template's.
var controllerLabels = []string{
	hashLabel, revisionLabel, generationLabel, indexLabel, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel,
	batchv1.JobNameLabel, batchv1.ControllerUidLabel, "job-name", "controller-uid",
}

// IsControllerLabel reports whether a label is one of those.
func IsControllerLabel(key string) bool { return slices.Contains(controllerLabels, key) }

// AsSent returns a pod as its controller sent it to the API server, or nil if the
// inventory lacks the template that it was made from.
func AsSent(s *cluster.Snapshot, pod *cluster.Pod) *corev1.Pod {
	owner := s.Object(pod.Owner())
	if above, implied := ImpliedOwner(pod.Shape); owner == nil && implied {
		owner = s.Object(above)
	}
	if owner == nil || !Is(owner) || manifest.KindOf(owner) == manifest.Pod || !In(s, owner).made(s, pod) {
		return nil
	}
	sent := TemplateOf(s, owner, pod.Labels).Sample()
	for _, key := range controllerLabels {
		if value, has := pod.Labels[key]; has {
			metav1.SetMetaDataLabel(&sent.ObjectMeta, key, value)
		}
	}
	return sent
}
