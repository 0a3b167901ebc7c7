package rules

import (
	"encoding/binary"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/kernels"
	"github.com/berthproject/berth/engine/manifest"
)

// deviceSearch is how each node fares with some claims. Pods that have the same share one,
// whatever else they differ in, and it judges again only the nodes whose pods have changed.
type deviceSearch struct {
	*devices.Judge
	follower
	s      *cluster.Snapshot
	pod    *corev1.Pod // any of them
	epoch  int
	claims []devices.Claim
	// provided are the extended resources that a class provides, on nodes that have none of their own.
	provided []corev1.ResourceName
	needs    map[string]*deviceNeeds // by which of those a node lacks

	failing  [devices.Fault + 1]cluster.NodeSet // by fate, but for Met
	doubtful cluster.NodeSet
	scores   []cluster.NodeSet // for each bit of a score, the nodes that have it
}

// deviceNeeds is what has yet to be allocated on some nodes.
type deviceNeeds struct {
	*devices.Demand // nil if nothing has
	claims          []*resourcev1.ResourceClaim
	// entries has the pod's entry for each of them, but for a last one that stands for resources.
	entries   []*devices.Claim
	resources []corev1.ResourceName
}

const keptSearches = 256

func (p *Plan) searchDevices(provided []corev1.ResourceName) *deviceSearch {
	m, key := p.memory, p.searchKey(provided)
	if known := m.searches[key]; known != nil && known.epoch == p.s.DeviceEpoch() {
		return known
	}
	d := &deviceSearch{
		Judge: NewDeviceJudge(p.s), s: p.s, pod: p.pod, epoch: p.s.DeviceEpoch(), claims: devices.ClaimsOf(p.s, p.pod, p.shape), provided: provided,
		needs: map[string]*deviceNeeds{}, doubtful: p.s.NewSet(),
	}
	for fate := range d.failing {
		d.failing[fate] = p.s.NewSet()
	}
	if p.pod.Status.ResourceClaimStatuses == nil { // or they are the pod's own
		if m.searches == nil || len(m.searches) == keptSearches {
			m.searches = map[string]*deviceSearch{}
		}
		m.searches[key] = d
	}
	return d
}

func (p *Plan) searchKey(provided []corev1.ResourceName) string {
	if p.pod.Status.ResourceClaimStatuses != nil {
		return ""
	}
	key := make([]byte, 0, 128)
	add := func(texts ...string) {
		for _, text := range texts {
			key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
		}
	}
	add(p.shape.Namespace)
	for _, c := range p.shape.DeviceClaims {
		add(c.Entry, c.Claim, c.Template)
	}
	for _, name := range provided {
		add(string(name), string(manifest.Encode(devices.ForResources(p.s, p.pod, []corev1.ResourceName{name})).Data))
	}
	return string(key)
}

// catchUp judges those of all nodes that have changed.
func (d *deviceSearch) catchUp(all cluster.NodeSet) {
	d.Renew()
	var needs *deviceNeeds
	changed := make(cluster.NodeSet, len(all))
	d.follow(d.s, all, changed)
	for w, lanes := range changed {
		d.doubtful[w] &^= lanes
		for _, sets := range [...][]cluster.NodeSet{d.failing[:], d.scores} {
			for _, set := range sets {
				set[w] &^= lanes
			}
		}
		for ; lanes != 0; lanes &= lanes - 1 {
			n := cluster.NodeID(w*cow.ChunkSize + kernels.Lowest(lanes))
			if needs == nil || d.provided != nil {
				needs = d.needsOn(n)
			}
			if needs.Demand != nil {
				d.note(n, needs.On(n))
			}
		}
	}
}

func (d *deviceSearch) note(n cluster.NodeID, answer devices.Answer) {
	if answer.Fate != devices.Met {
		d.failing[answer.Fate].Add(n)
	}
	if answer.Doubtful {
		d.doubtful.Add(n)
	}
	for bit := 0; answer.Score>>bit != 0; bit++ {
		if bit == len(d.scores) {
			d.scores = append(d.scores, make(cluster.NodeSet, len(d.doubtful)))
		}
		if answer.Score>>bit&1 != 0 {
			d.scores[bit].Add(n)
		}
	}
}

func (d *deviceSearch) needsOn(n cluster.NodeID) *deviceNeeds {
	lacks := make([]byte, 0, 8)
	for _, name := range d.provided {
		has := d.s.Resource(name).Allocatable
		lacks = append(lacks, byte(oneIf(has.Get(int(n)) == 0)))
	}
	if known := d.needs[string(lacks)]; known != nil {
		return known
	}
	needs := new(deviceNeeds)
	for i := range d.claims {
		if c := &d.claims[i]; c.Object != nil && c.Waits() {
			needs.claims, needs.entries = append(needs.claims, c.Object), append(needs.entries, c)
		}
	}
	for i, name := range d.provided {
		if lacks[i] == 1 {
			needs.resources = append(needs.resources, name)
		}
	}
	if needs.resources != nil {
		needs.claims = append(needs.claims, devices.ForResources(d.s, d.pod, needs.resources))
	}
	if needs.claims != nil {
		needs.Demand = d.Demand(needs.claims)
	}
	d.needs[string(lacks)] = needs
	return needs
}

// NewDeviceJudge returns a judge that outlasts any plan.
func NewDeviceJudge(s *cluster.Snapshot) *devices.Judge {
	return devices.NewJudge(s, func(selector *corev1.NodeSelector) cluster.NodeSet {
		p := &Plan{s: s, arena: new(arena), all: s.AllNodes()}
		return p.selected(selector)
	})
}

// Reallocate returns what some claims would get on a node, or nil if they cannot be met there.
func Reallocate(s *cluster.Snapshot, n cluster.NodeID, claims []*resourcev1.ResourceClaim) []resourcev1.AllocationResult {
	demand := NewDeviceJudge(s).Demand(claims)
	if demand.On(n).Fate != devices.Met {
		return nil
	}
	return demand.Allocate(n)
}
