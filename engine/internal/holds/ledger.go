package holds

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Ledger changes the reservations of a fork.
type Ledger struct {
	// Changed has the records to store. Of two with one key, the later counts.
	Changed []manifest.Record

	fork  *cluster.Fork
	s     *cluster.Snapshot
	freed map[string]bool // namespaces with a hold that has come free
}

// NewLedger starts one.
func NewLedger(fork *cluster.Fork) *Ledger {
	return &Ledger{fork: fork, s: fork.View(), freed: map[string]bool{}}
}

// Put creates or replaces a reservation's own record.
func (l *Ledger) Put(id string, r Reservation) {
	data, _ := json.Marshal(r) // strings, numbers and bytes always encode
	record := manifest.Record{Key: manifest.Key{Kind: Kind, Name: id}, Data: data, Origin: manifest.Held}
	l.fork.Put(l.s.Prepare(&object{reservation: r}, record))
	l.Changed = append(l.Changed, record)
}

// Hold adds a hold, which the fork keeps. If the pod that it is made for is
// pending, it is that pod's, in place of any other.
func (l *Ledger) Hold(id string, pod *corev1.Pod, hold cluster.HoldDetails) {
	path := pod.Namespace + "/" + pod.Name
	if waits(l.s.Pod(path)) {
		if earlier := l.s.HoldClaimedBy(path); earlier != nil {
			l.delete(earlier.Key())
		}
		hold.Claimant = pod.Name
	} else {
		l.freed[pod.Namespace] = true
	}
	pod.Name = cluster.HoldName(id, pod.Name)
	l.Changed = append(l.Changed, l.fork.PutHold(pod, hold))
}

// Release removes a reservation and what is left of its holds.
func (l *Ledger) Release(id string) {
	r, _ := Get(l.s, id)
	for _, place := range r.Places {
		if hold := l.s.Pod(place.Key(id).Path()); hold != nil {
			l.delete(hold.Key())
			if hold.Hold.Claimant != "" { // another reservation may have one for it
				l.freed[hold.Namespace] = true
			}
		}
	}
	l.delete(manifest.Key{Kind: Kind, Name: id})
}

func (l *Ledger) delete(key manifest.Key) {
	l.fork.Delete(key)
	l.Changed = append(l.Changed, manifest.Record{Key: key, Origin: manifest.Held})
}

// Assign gives a hold to a pending pod or, if the name is empty, frees it.
func (l *Ledger) Assign(hold *cluster.Pod, claimant string) {
	terms := *hold.Hold
	terms.Claimant = claimant
	if claimant == "" {
		l.freed[hold.Namespace] = true
	}
	l.Changed = append(l.Changed, l.fork.PutHold(l.s.Object(hold.Key()).(*corev1.Pod), terms))
}

func waits(pod *cluster.Pod) bool {
	return pod != nil && pod.Node == "" && !pod.Finished && !pod.Terminating
}

// PodChanged must hear of each pod that was written or deleted, unless it was on
// a node before and still is: such a pod has had its turn.
func (l *Ledger) PodChanged(path string) {
	switch pod, hold := l.s.Pod(path), l.s.HoldClaimedBy(path); {
	case pod != nil && pod.Node != "":
		l.use(pod)
	case !waits(pod) && hold != nil:
		l.Assign(hold, "")
	case waits(pod) && hold == nil:
		hold = Match(l.s, l.claimOf(pod))
		if hold != nil {
			l.Assign(hold, pod.Name())
		}
	}
}

func (l *Ledger) claimOf(pod *cluster.Pod) Pod {
	claim := Pod{Path: pod.Path, Shape: pod.Shape}
	if bytes.Contains(l.s.Record(pod.Key()).Data, []byte(Annotation)) { // most pods need no decoding
		claim.Reservation = l.s.Object(pod.Key()).GetAnnotations()[Annotation]
	}
	return claim
}

// use removes the hold of a pod that has been bound, wherever that was.
func (l *Ledger) use(pod *cluster.Pod) {
	claim := l.claimOf(pod)
	claim.On = func(node string) bool { return node == pod.Node }
	hold := Match(l.s, claim)
	if hold == nil {
		return
	}
	used := Exchange(l.s, claim, hold)
	if l.delete(used.Key()); used != hold {
		l.Assign(hold, used.Hold.Claimant)
	}
}

// NodesGone loses the holds on nodes that no longer exist. They stay lost if a
// node returns, since others may have had their quota or their zone meanwhile.
func (l *Ledger) NodesGone() {
	lost := map[string][]*cluster.Pod{}
	for _, hold := range l.s.Holds() {
		if _, exists := l.s.NodeNamed(hold.Node); !exists {
			id, _ := hold.HeldBy()
			lost[id] = append(lost[id], hold)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(lost)) {
		r, _ := Get(l.s, id)
		r.Places = slices.Clone(r.Places)
		for _, hold := range lost[id] {
			_, name := hold.HeldBy()
			path := hold.Namespace + "/" + name
			r.Places[slices.IndexFunc(r.Places, func(p Place) bool { return p.Pod == path })].Lost = true
			l.delete(hold.Key())
			l.freed[hold.Namespace] = true
		}
		l.Put(id, r)
	}
}

// Settle offers the holds that have come free to pending pods that have none.
func (l *Ledger) Settle() {
	var waiting []string
	for _, namespace := range slices.Sorted(maps.Keys(l.freed)) {
		for path := range l.s.Pending(namespace) {
			waiting = append(waiting, path)
		}
	}
	for _, path := range waiting {
		l.PodChanged(path)
	}
	clear(l.freed)
}
