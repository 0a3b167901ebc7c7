package nodetemplate

import (
	"slices"
	"strconv"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Slices are what the drivers on a node publish, and so would on its twin.
type Slices []*resourcev1.ResourceSlice

// SlicesOf returns the slices that name a node, which need not exist.
func SlicesOf(s *cluster.Snapshot, node string) Slices {
	return words.Each(s.SlicesOn(node), func(slice cluster.Slice) *resourcev1.ResourceSlice { return slice.ResourceSlice })
}

// On returns the latest generation of each pool as a new node has it: whole, its own, and with no taints.
func (all Slices) On(node string) (objects []manifest.Object) {
	for _, model := range all {
		var peers int64
		stale := false
		for _, other := range all {
			if cluster.SamePool(model, other) {
				if stale = stale || other.Spec.Pool.Generation > model.Spec.Pool.Generation; other.Spec.Pool.Generation == model.Spec.Pool.Generation {
					peers++
				}
			}
		}
		if stale {
			continue
		}
		slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node + "-" + model.Spec.Driver + "-" + strconv.Itoa(1000 + len(objects))[1:]}, Spec: model.Spec}
		pool := strings.Replace(model.Spec.Pool.Name, *model.Spec.NodeName, node, 1)
		if pool == model.Spec.Pool.Name {
			pool = node + "/" + pool
		}
		slice.Spec.NodeName, slice.Spec.Pool = &node, resourcev1.ResourcePool{Name: pool, ResourceSliceCount: peers}
		slice.Spec.Devices = slices.Clone(model.Spec.Devices)
		for i := range slice.Spec.Devices {
			slice.Spec.Devices[i].Taints = nil
		}
		objects = append(objects, slice)
	}
	return objects
}
