package workload

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		for n := range s.Seats(shape) {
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
	direct := manifest.Key{Kind: manifest.Kind(shape.Controller.Kind), Namespace: shape.Namespace, Name: shape.Controller.Name}
	if direct == key {
		return true
	}
	if !strings.HasPrefix(direct.Name, key.Name+"-") || key.Kind != "Deployment" && key.Kind != "CronJob" {
		return false
	}
	if parent := s.Object(direct); parent != nil {
		if ref := metav1.GetControllerOfNoCopy(parent); ref != nil {
			return ref.Kind == string(key.Kind) && ref.Name == key.Name
		}
	}
	return direct.Kind == "ReplicaSet" && direct.Name == key.Name+"-"+shape.Labels[hashLabel]
}
