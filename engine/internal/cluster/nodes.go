package cluster

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/versions"
)

type nodeIndex struct {
	ids       cow.Map[string, NodeID]
	idPool    idPool
	nodes     cow.Column[*Node]
	tieBreaks cow.Column[uint64]
	rooms     Rooms
	crowding  cow.Column[uint8]
	present   Posting // slots whose Node object exists
	cordoned  Posting

	kubelets  cow.Map[int32, int32] // nodes by minor version
	resources cow.Map[corev1.ResourceName, Resource]
	labels    cow.Map[string, *Topology]
	taints    cow.Map[string, TaintedNodes]
	images    cow.Map[string, cow.Map[int64, Posting]] // by name, then reported size
	features  cow.Map[string, Posting]
}

// Node is a slot: everything that is filed under one node's name. A slot lasts
// while anything names it, so a pod may arrive before its node.
type Node struct {
	Name        string
	Labels      map[string]string
	Taints      []corev1.Taint
	Pods        []*Pod // bound and not finished, in no particular order
	CSI         *storagev1.CSINode
	Attachments []*storagev1.VolumeAttachment
	Slices      []Slice // those that name it, in allocation order; replaced, never edited
	Volumes     int     // claims and disks of Pods, repeats included
	// Guarded is the requests of those pods that a spent budget is known to select. It may leave some out.
	Guarded CPUAndMemory

	present bool
	owner   *cow.Owner
}

// Tainted reports whether the node has a taint with this key.
func (n *Node) Tainted(key string) bool {
	return slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// Unreachable reports whether a node's kubelet has gone silent, so that it starts and ends no pod.
func (s *Snapshot) Unreachable(node string) bool {
	n, exists := s.NodeNamed(node)
	return exists && s.Node(n).Tainted(corev1.TaintNodeUnreachable)
}

// TaintedNodes is the nodes that have one taint.
type TaintedNodes struct {
	Taint corev1.Taint
	Nodes Posting
}

// NewSet returns an empty set with room for this snapshot's nodes.
func (s *Snapshot) NewSet() NodeSet { return make(NodeSet, s.Words()) }

// Words returns the length of this snapshot's sets.
func (s *Snapshot) Words() int { return (int(s.idPool.next) + 63) / 64 }

// Nodes returns the nodes that exist.
func (s *Snapshot) Nodes() Posting { return s.present }

// AllNodes returns them as a new set.
func (s *Snapshot) AllNodes() NodeSet {
	set := s.NewSet()
	s.present.AddTo(set)
	return set
}

// Cordoned returns the nodes that are marked unschedulable.
func (s *Snapshot) Cordoned() Posting { return s.cordoned }

// Declaring returns the nodes that declare a feature.
func (s *Snapshot) Declaring(feature string) Posting { return s.features.Get(feature) }

// Node returns what is in a slot.
func (s *Snapshot) Node(n NodeID) *Node { return s.nodes.Get(int(n)) }

// NodeNamed returns the slot of a node that exists.
func (s *Snapshot) NodeNamed(name string) (NodeID, bool) {
	n, ok := s.ids.Lookup(name)
	return n, ok && s.Node(n).present
}

// NodeOf is NodeNamed for a pod's.
func (s *Snapshot) NodeOf(p *Pod) (NodeID, bool) {
	n, ok := s.slotOf(p)
	return n, ok && s.Node(n).present
}

func (s *Snapshot) slotOf(p *Pod) (NodeID, bool) {
	if node := s.Node(p.slot); node != nil && node.Name == p.Node {
		return p.slot, true
	}
	return s.ids.Lookup(p.Node)
}

// TieBreaks returns a chunk of the numbers that break ties between nodes: the lowest
// wins. Each is a hash of the node's name, so it is the same on every server.
func (s *Snapshot) TieBreaks(chunk int) *[cow.ChunkSize]uint64 { return s.tieBreaks.Chunk(chunk) }

// TieBreakOf returns the number that goes with a name.
func TieBreakOf(name string) uint64 {
	hash := sha256.Sum256([]byte(name))
	return binary.BigEndian.Uint64(hash[:])
}

// TieBreak returns one node's number.
func (s *Snapshot) TieBreak(n NodeID) uint64 { return s.tieBreaks.Get(int(n)) }

// Taints yields each distinct taint with its nodes.
func (s *Snapshot) Taints() iter.Seq2[string, TaintedNodes] { return s.taints.All() }

// Image yields each size that nodes report for an image, with those nodes.
func (s *Snapshot) Image(name string) iter.Seq2[int64, Posting] { return s.images.Get(name).All() }

// editNode returns a name's slot for writing, making one if there is none.
// Call releaseNode after taking something out of it.
func (f *Fork) editNode(name string) (NodeID, *Node) {
	n, ok := f.state.ids.Lookup(name)
	if !ok {
		n = f.newSlot(name)
	}
	return n, f.editSlot(n)
}

func (f *Fork) newSlot(name string) NodeID {
	n := NodeID(f.state.idPool.take())
	f.state.ids.Set(f.owner, name, n)
	*f.state.nodes.Edit(f.owner, int(n)) = &Node{Name: name, owner: f.owner}
	return n
}

func (f *Fork) editSlot(n NodeID) *Node {
	node := f.state.Node(n)
	if node.owner != f.owner {
		node = new(*node)
		node.owner, node.Pods, node.Attachments = f.owner, append(make([]*Pod, 0, len(node.Pods)+1), node.Pods...), slices.Clone(node.Attachments)
		*f.state.nodes.Edit(f.owner, int(n)) = node
	}
	return node
}

func (f *Fork) releaseNode(n NodeID, node *Node) {
	if !node.present && node.CSI == nil && len(node.Pods)+len(node.Attachments)+len(node.Slices) == 0 {
		f.state.ids.Delete(f.owner, node.Name)
		*f.state.nodes.Edit(f.owner, int(n)) = nil
		f.state.idPool.give(int32(n))
	}
}

func (f *Fork) putNode(object *corev1.Node) {
	old := Get[*corev1.Node](&f.state, "", object.Name)
	if old != nil { // if that frees its slot, it is the next to be taken
		f.indexNode(old, object, false)
	}
	f.indexNode(object, old, true)
}

// indexNode passes over the labels and resources that the node's other version, if any, has too.
func (f *Fork) indexNode(object, other *corev1.Node, add bool) {
	var keptLabels map[string]string
	amounts := AmountsOf(object.Status.Allocatable)
	if other != nil {
		if keptLabels = other.Labels; slices.Equal(amounts, AmountsOf(other.Status.Allocatable)) {
			amounts = nil
		}
	}
	s, o := &f.state, f.owner
	n, node := f.editNode(object.Name)
	node.present, node.Labels = add, nil
	if add {
		node.Labels = object.Labels
		*s.tieBreaks.Edit(o, int(n)) = TieBreakOf(object.Name)
	}
	s.present.set(o, n, add)
	f.indexRestrictions(n, node, object, add)
	if minor, stated := versions.Parse(object.Status.NodeInfo.KubeletVersion); stated {
		count(o, &s.kubelets, int32(minor), add)
	}
	for _, amount := range amounts {
		s.resources.Edit(o, amount.Name).change(o, n, sign(add)*amount.Value, 0)
	}
	f.measureRoom(n)
	for key, value := range object.Labels {
		if same, has := keptLabels[key]; has && same == value {
			continue
		}
		topology := f.editTopology(key)
		if topology.set(o, n, value, add); topology.Nodes.Empty() {
			s.labels.Delete(o, key)
		}
	}
	for _, image := range object.Status.Images {
		for _, name := range image.Names {
			sizes := s.images.Edit(o, name)
			if post(o, sizes, image.SizeBytes, n, add); sizes.Len() == 0 {
				s.images.Delete(o, name)
			}
		}
	}
	for _, feature := range object.Status.DeclaredFeatures {
		post(o, &s.features, feature, n, add)
	}
	f.releaseNode(n, node)
}

// post changes a key's posting, and drops the key with its last node.
func post[K string | int64](o *cow.Owner, index *cow.Map[K, Posting], key K, n NodeID, add bool) {
	posting := index.Edit(o, key)
	if posting.set(o, n, add); posting.Empty() {
		index.Delete(o, key)
	}
}

func (f *Fork) indexCSINode(csi *storagev1.CSINode, add bool) {
	n, node := f.editNode(csi.Name)
	node.CSI = nil
	if add {
		node.CSI = csi
	}
	f.measureCrowding(n, node)
	f.releaseNode(n, node)
}

func (f *Fork) indexAttachment(attachment *storagev1.VolumeAttachment, add bool) {
	n, node := f.editNode(attachment.Spec.NodeName)
	node.Attachments = withOrWithout(node.Attachments, attachment, add)
	f.measureCrowding(n, node)
	f.releaseNode(n, node)
}

func withOrWithout[T comparable](list []T, item T, add bool) []T {
	if add {
		return append(list, item)
	}
	i := slices.Index(list, item)
	return slices.Delete(list, i, i+1)
}
