package workload

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Members returns by name the live pods of a controller, on nodes or pending.
func Members(s *cluster.Snapshot, object manifest.Object) []*cluster.Pod {
	var pods []*cluster.Pod
	for _, owner := range Owners(s, manifest.KeyOf(object)) {
		pods = append(pods, s.PodsOf(owner)...)
	}
	pods = slices.DeleteFunc(pods, func(pod *cluster.Pod) bool { return pod.Terminating })
	slices.SortFunc(pods, cluster.ByPath)
	return pods
}

// OneOfEachRole returns a pod on a node for each of a controller's templates that has any.
func OneOfEachRole(s *cluster.Snapshot, object manifest.Object) (pods []*cluster.Pod) {
	c, hasRoles := In(s, object).(custom)
	seen := map[string]bool{}
	for _, pod := range Members(s, object) {
		name := ""
		if hasRoles {
			name = c.roleOf(pod.Labels).name
		}
		if pod.Node != "" && !seen[name] {
			seen[name], pods = true, append(pods, pod)
		}
	}
	return pods
}

// Owners returns a controller's key, and those of the objects through which it has pods.
func Owners(s *cluster.Snapshot, key manifest.Key) []manifest.Key {
	owners, through := []manifest.Key{key}, TraitsOf(key.Kind).Through
	if key.Kind.IsCustom() {
		return append(owners, ownersBeneath(s, key)...)
	}
	if through == "" {
		return owners
	}
	for shape := range s.OwnersLike(manifest.Key{Kind: through, Namespace: key.Namespace, Name: key.Name + "-"}) {
		above, implied := ImpliedOwner(shape)
		if parent := s.Object(shape.Owner()); parent != nil && cluster.ControllerOf(parent).Kind != "" {
			above, implied = cluster.ControllerOf(parent).In(key.Namespace), true
		}
		if implied && above == key {
			owners = append(owners, shape.Owner())
		}
	}
	return owners
}
