package workload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Members returns by name the live pods of a controller, on nodes or pending.
func Members(s *cluster.Snapshot, object manifest.Object) (pods []*cluster.Pod) {
	key := manifest.KeyOf(object)
	owned := map[*cluster.Shape]bool{}
	for _, shape := range s.ShapesIn(key.Namespace) {
		if shape.Finished || shape.Terminating || !belongsTo(s, shape, key) {
			continue
		}
		owned[shape] = true
		for n := range s.NodesRunning(shape) {
			for _, pod := range s.Node(n).Pods {
				if pod.Shape == shape {
					pods = append(pods, pod)
				}
			}
		}
	}
	for _, pod := range s.Pending(key.Namespace) {
		if owned[pod.Shape] {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(a.Path, b.Path) })
	return pods
}

func belongsTo(s *cluster.Snapshot, shape *cluster.Shape, key manifest.Key) bool {
	direct := shape.Controller.In(shape.Namespace)
	if direct == key {
		return true
	}
	if TraitsOf(key.Kind).Through != direct.Kind || !strings.HasPrefix(direct.Name, key.Name+"-") {
		return false
	}
	if parent := s.Object(direct); parent != nil && cluster.ControllerOf(parent).Kind != "" {
		return cluster.ControllerOf(parent).In(key.Namespace) == key
	}
	owner, implied := ImpliedOwner(shape)
	return implied && owner == key
}

// sortForDeletion orders pods as a ReplicaSet gives them up: pending ones, then
// unready ones, then those that share a node with most relatives, then the newest.
func sortForDeletion(pods, relatives []*cluster.Pod) {
	crowd := map[string]int{}
	for _, pod := range relatives {
		crowd[pod.Node]++
	}
	standing := func(p *cluster.Pod) int {
		switch {
		case p.Node == "":
			return 0
		case p.Unready:
			return 1
		}
		return 2
	}
	slices.SortFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(standing(a)-standing(b), crowd[b.Node]-crowd[a.Node], cmp.Compare(b.Started, a.Started), cmp.Compare(a.Path, b.Path))
	})
}
