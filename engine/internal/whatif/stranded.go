package whatif

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
)

// StrandedDevices are free, and enough for a pod, on nodes that lack only ordinary resources for it.
type StrandedDevices struct {
	// Resource is an extended resource, or the name that a DeviceClass has as one.
	Resource corev1.ResourceName
	Devices  int64
	Nodes    int
	// Lacking has what any of the nodes is short of.
	Lacking []corev1.ResourceName
}

// strandedDevices looks at the first pod that does not fit.
func strandedDevices(last *schedule.Attempt) (all []StrandedDevices) {
	if last.Plan == nil {
		return nil
	}
	extended := slices.DeleteFunc(slices.Clone(last.Shape().Requests), func(a cluster.Amount) bool { return a.Value == 0 || !isDevice(a.Name) })
	if len(extended)+len(last.Shape().DeviceClaims) == 0 {
		return nil
	}
	conditions, roomsOn := last.Plan.Conditions(), last.Plan.DeviceRooms()
	for n := range last.Plan.Considered().All() {
		unmet := rules.Unmet(conditions, n)
		var lacking []corev1.ResourceName
		for _, c := range unmet {
			if request, is := c.Cause.(rules.Request); is && !isDevice(request.Name) {
				lacking = append(lacking, request.Name)
			}
		}
		if lacking == nil || len(lacking) < len(unmet) {
			continue
		}
		rooms := roomsOn(n)
		for _, request := range extended {
			r := last.View.Resource(request.Name)
			rooms = append(rooms, rules.DeviceRoom{Resource: request.Name, Free: r.Allocatable.Get(int(n)) - r.Requested.Get(int(n))})
		}
		for _, room := range rooms {
			if room.Free <= 0 {
				continue
			}
			i := slices.IndexFunc(all, func(s StrandedDevices) bool { return s.Resource == room.Resource })
			if i < 0 {
				i, all = len(all), append(all, StrandedDevices{Resource: room.Resource})
			}
			s := &all[i]
			s.Devices, s.Nodes, s.Lacking = s.Devices+room.Free, s.Nodes+1, slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Lacking, lacking))))
		}
	}
	slices.SortFunc(all, func(a, b StrandedDevices) int { return cmp.Compare(a.Resource, b.Resource) })
	return all
}

func isDevice(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }
