package cluster

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
)

// Rooms has each node's kernels.Room, which bounds its load scores for any pod.
type Rooms struct {
	OfNodes cow.Column[uint8]
	// OfChunks has the highest in each chunk.
	OfChunks cow.Column[uint8]
}

// Rooms returns them. Those of a fork's view are good until its next write.
func (s *Snapshot) Rooms() Rooms { return s.rooms }

func (f *Fork) measureRoom(n NodeID) {
	s, i, w := &f.state, int(n), int(n)/cow.ChunkSize
	use := func(name corev1.ResourceName) kernels.Use {
		r := s.resources.Get(name)
		return kernels.Use{Allocatable: r.Allocatable.Get(i), Requested: r.Requested.Get(i), Assumed: r.Assumed.Get(i)}
	}
	room, before, most := kernels.Room(use(corev1.ResourceCPU), use(corev1.ResourceMemory)), s.rooms.OfNodes.Get(i), s.rooms.OfChunks.Get(w)
	if room == before {
		return
	}
	*s.rooms.OfNodes.Edit(f.owner, i) = room
	if room > most || before == most {
		*s.rooms.OfChunks.Edit(f.owner, w) = slices.Max(s.rooms.OfNodes.Chunk(w)[:])
	}
}

// measureCrowding notes how near a node may be to the lowest of its drivers' limits on volumes.
func (f *Fork) measureCrowding(n NodeID, node *Node) {
	spare := math.MaxUint8
	for i := 0; node.CSI != nil && i < len(node.CSI.Spec.Drivers); i++ {
		if limit := node.CSI.Spec.Drivers[i].Allocatable; limit != nil && limit.Count != nil {
			spare = min(spare, max(int(*limit.Count)-node.Volumes-len(node.Attachments), 0))
		}
	}
	if crowding := uint8(math.MaxUint8 - spare); crowding != f.state.crowding.Get(int(n)) {
		*f.state.crowding.Edit(f.owner, int(n)) = crowding
	}
}

// Crowded returns the lanes of a chunk that some more volumes might take past a driver's limit.
func (s *Snapshot) Crowded(chunk, volumes int) uint64 {
	switch crowding := s.crowding.Chunk(chunk); {
	case volumes > math.MaxUint8:
		return math.MaxUint64
	case crowding == nil || volumes == 0:
		return 0
	default:
		return kernels.AtLeast(crowding, uint8(math.MaxUint8+1-volumes))
	}
}
