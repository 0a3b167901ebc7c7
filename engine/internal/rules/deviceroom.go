package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
)

// DeviceRoom is what a node has of one class for a pod.
type DeviceRoom struct {
	// Resource is the extended resource that the pod asks for, or else the class's own name as one.
	Resource corev1.ResourceName
	// Free is how many of the node's own devices the pod could have.
	Free int64
	// Takes is how many its claims would, or 0 if that is no simple count.
	Takes int64
}

// DeviceRooms returns a function that measures a node. It is good until the next Filter.
func (p *Plan) DeviceRooms() func(cluster.NodeID) []DeviceRoom {
	if p.devices == nil || p.devices.abort == nil {
		return func(cluster.NodeID) []DeviceRoom { return nil }
	}
	p.devices.Renew()
	survey := p.devices.Survey()
	return func(n cluster.NodeID) (rooms []DeviceRoom) {
		q := &inquiry{Plan: p, Survey: survey, needs: p.devices.needsOn(n), stock: map[cluster.NodeID][]devices.Device{}}
		if q.needs.Demand == nil {
			return nil
		}
		for _, r := range q.needs.Requests {
			for _, o := range r.Options {
				free := q.sift(o, q.sieves(o), n).free
				own := kept(free, func(d devices.Device) bool { return d.Local && !ptr.Deref(d.AllowMultipleAllocations, false) })
				room := DeviceRoom{Resource: corev1.ResourceName(resourcev1.ResourceDeviceClassPrefix + o.DeviceClassName), Free: int64(len(own))}
				if r.Claim == len(q.needs.entries) {
					room.Resource = q.resourceOf(r)
				} else if len(r.Options) == 1 && !o.Admin() && len(own) == len(free) {
					room.Takes = o.Count
				}
				if i := slices.IndexFunc(rooms, func(other DeviceRoom) bool { return other.Resource == room.Resource }); i >= 0 {
					rooms[i].Free, rooms[i].Takes = max(rooms[i].Free, room.Free), rooms[i].Takes+room.Takes
				} else {
					rooms = append(rooms, room)
				}
			}
		}
		return rooms
	}
}

// MeetsClaims reports whether a node could meet the pod's claims in a fork of the plan's snapshot.
func (p *Plan) MeetsClaims(s *cluster.Snapshot, n cluster.NodeID) bool {
	return NewDeviceJudge(s).Demand(p.devices.needsOn(n).claims).On(n).Fate == devices.Met
}
