package workload

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cow"
)

// deletionOrder is the order in which ReplicaSets give up their pods: those without a
// node, then the unready, then by their deletion cost, then those that share a node with
// most relatives, then the newest. It is worked out when first needed, and then kept.
type deletionOrder struct {
	flocks []*flock

	writer *cow.Owner // nil until it is needed
	queue  cow.Map[string, *Member]
	keys   map[*Member]string
	onNode map[string][]*Member
	stale  map[string]bool // nodes whose pods may have other places in the queue
}

// first returns the pods that a flock gives up first.
func (o *deletionOrder) first(f *flock, count int) (members []*Member) {
	if o.writer == nil {
		o.writer, o.keys, o.onNode, o.stale = new(cow.Owner), map[*Member]string{}, map[string][]*Member{}, map[string]bool{}
		for _, relative := range o.flocks {
			for _, m := range relative.Members() {
				o.changed(m)
			}
		}
	}
	for node := range o.stale {
		for _, m := range o.onNode[node] {
			o.file(m, len(o.onNode[node]))
		}
	}
	o.stale = map[string]bool{}
	for _, m := range cow.WithPrefix(o.queue, f.owner.Name+" ") {
		if len(members) == count {
			break
		}
		members = append(members, m)
	}
	return members
}

func (o *deletionOrder) changed(m *Member) {
	if o.writer == nil {
		return
	}
	node := m.Node()
	if node == "" || !m.State.Live() {
		o.file(m, 0)
	}
	if node == "" {
		return
	}
	o.stale[node] = true
	o.onNode[node] = slices.DeleteFunc(o.onNode[node], func(other *Member) bool { return other == m })
	if m.State.Live() {
		o.onNode[node] = append(o.onNode[node], m)
	}
}

// file gives a pod its place in the queue, or none if it is not live.
func (o *deletionOrder) file(m *Member, crowd int) {
	o.queue.Delete(o.writer, o.keys[m])
	if !m.State.Live() {
		delete(o.keys, m)
		return
	}
	standing, cost, started := 2*byte(m.State), int64(0), int64(math.MaxInt64)
	if m.Pod != nil {
		cost, _ = strconv.ParseInt(m.Pod.Annotation(corev1.PodDeletionCost), 10, 32) // none counts as 0
		started = m.Pod.Started
		if m.State == Unready && m.Made == nil && m.Pod.Object().Status.Phase == corev1.PodRunning {
			standing++ // after those that have not started
		}
	}
	key := append([]byte(m.ownerName()), ' ', standing)
	key = binary.BigEndian.AppendUint32(key, uint32(cost-math.MinInt32))
	key = binary.BigEndian.AppendUint32(key, ^uint32(crowd))
	key = binary.BigEndian.AppendUint64(key, ^uint64(started))
	o.keys[m] = string(key) + m.Path
	o.queue.Set(o.writer, o.keys[m], m)
}
