package workload

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/manifest"
)

// Owner follows an object's controllers for as far as the inventory has them,
// and returns the last: a pod's Deployment, say, or else the pod itself.
func Owner(s *cluster.Snapshot, object manifest.Object) manifest.Object {
	for range 2 { // no chain is longer, and a loop must end
		ref := metav1.GetControllerOfNoCopy(object)
		if ref == nil || !slices.Contains([]string{"v1", "apps/v1", "batch/v1"}, ref.APIVersion) {
			break
		}
		owner := s.Object(manifest.Key{Kind: manifest.Kind(ref.Kind), Namespace: object.GetNamespace(), Name: ref.Name})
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
	e := &expander{fork: fork, s: fork.View(), names: map[string]bool{}, replacing: true}
	pods, err := e.expand(Subject{Object: edited, Stored: true, Edited: true})
	return slices.DeleteFunc(pods, func(p Pod) bool {
		switch edited.(type) {
		case *appsv1.StatefulSet:
			return p.Name != pod.Name
		case *appsv1.DaemonSet:
			return !slices.Equal(rules.PinnedNodes(p.Template), rules.PinnedNodes(pod))
		}
		return false
	}), err
}

// StalePod returns the name of a pod in the inventory if its owner, given a new
// template, would leave it pending as it is. A StatefulSet waits for it to run.
func StalePod(s *cluster.Snapshot, owner manifest.Object, pod *Pod) string {
	replaces := true
	switch o := owner.(type) {
	case *appsv1.StatefulSet, *appsv1.ReplicaSet, *corev1.ReplicationController:
		replaces = false
	case *appsv1.DaemonSet:
		replaces = o.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
	}
	if stored := s.Pod(pod.Path()); replaces || stored == nil || stored.Node != "" {
		return ""
	}
	return pod.Name
}

// Locator returns a function that turns a path in a pod into the path in the
// object that the pod comes from.
func Locator(source manifest.Object) func(string) string {
	_, template := manifest.Template(source)
	return func(path string) string {
		if set, ok := source.(*appsv1.StatefulSet); ok {
			for _, claim := range set.Spec.VolumeClaimTemplates {
				if path == "spec.volumes["+claim.Name+"]" {
					return "spec.volumeClaimTemplates[" + claim.Name + "]"
				}
			}
		}
		if _, daemons := source.(*appsv1.DaemonSet); daemons && strings.Contains(path, "matchFields") {
			return "" // the controller's own doing
		}
		return strings.TrimPrefix(template+"."+path, ".")
	}
}
