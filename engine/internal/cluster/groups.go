package cluster

import (
	"iter"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/manifest"
)

// groupIndex counts pods by shape, and finds shapes by what rules ask about.
type groupIndex struct {
	groups cow.Map[string, group] // by the shape's key

	byNamespace tagged[string, *Shape]
	byOwner     tagged[string, *Shape]
	byLabel     tagged[tag, *Shape]
	byPort      tagged[string, *Shape]
	byClaim     cow.Map[string, *Shape] // "namespace/claim", a space, and the shape's key or its pod's path
	withDisks   cow.Map[string, *Shape]
	terms       selecting[*Term]
	termKeys    cow.Map[string, int32] // how many of those read each label
}

type group struct {
	shape *Shape
	pods  int32                  // pending and finished ones too
	nodes cow.Map[NodeID, int32] // pods on each node
	ready int32                  // of the pods on nodes
	// spentBudgets counts those that select its pods and are sure to allow no eviction.
	spentBudgets int32
	// members has, by path, the pods of a family.
	members cow.Map[string, *Pod]
}

// editGroup returns a shape's group for writing, making one if there is none.
// Call releaseGroup after taking a pod out of it.
func (f *Fork) editGroup(shape *Shape) *group {
	g := f.state.groups.Edit(f.owner, shape.key)
	if g.shape == nil {
		g.shape = f.state.sized(shape.Family())
		g.spentBudgets = f.state.countSpentBudgets(g.shape)
		f.indexShape(g.shape, true)
	}
	return g
}

func (f *Fork) releaseGroup(g *group) {
	if g.pods == 0 {
		f.indexShape(g.shape, false)
		f.state.groups.Delete(f.owner, g.shape.key)
	}
}

func (f *Fork) indexShape(shape *Shape, add bool) {
	s, o := &f.state, f.owner
	file(o, &s.byNamespace, shape.Namespace, shape.key, shape, add)
	if shape.Controller.Kind != "" {
		file(o, &s.byOwner, ownerTag(shape.Owner()), shape.key, shape, add)
	}
	for key, value := range shape.Labels {
		file(o, &s.byLabel, labelTag(key, value), shape.key, shape, add)
	}
	for _, port := range shape.Ports {
		file(o, &s.byPort, portTag(port), shape.key, shape, add)
	}
	f.indexClaims(shape, shape.key, add)
	if len(shape.Disks) > 0 {
		setIf(o, &s.withDisks, shape.key, shape, add)
	}
	for i, term := range shape.Terms {
		s.terms.file(o, "", term.Selector, shape.key+strconv.Itoa(i), term, add)
		for _, r := range term.Selector.Requirements {
			count(o, &s.termKeys, r.Key, add)
		}
	}
}

func (f *Fork) indexClaims(shape *Shape, key string, add bool) {
	for _, claim := range shape.Claims {
		if !claim.Ephemeral {
			setIf(f.owner, &f.state.byClaim, shape.Namespace+"/"+claim.Name+" "+key, shape, add)
		}
	}
}

func ownerTag(owner manifest.Key) string {
	return owner.Namespace + "/" + string(owner.Kind) + "/" + owner.Name
}

func portTag(port corev1.ContainerPort) string { return strconv.Itoa(int(port.HostPort)) }

// Replicas returns the number of pods of a shape, wherever they are.
func (s *Snapshot) Replicas(shape *Shape) int64 {
	if shape.pod != nil {
		return 1
	}
	return int64(s.groups.Get(shape.key).pods)
}

// Ready counts the pods of a shape that are on nodes, and not said to be unready.
func (s *Snapshot) Ready(shape *Shape) int {
	switch pod := shape.pod; {
	case pod == nil:
		return int(s.groups.Get(shape.key).ready)
	case pod.Node == "" || pod.Finished || pod.Unready:
		return 0
	}
	return 1
}

// NodesRunning yields each slot that has pods of a shape, with their number. The slot's
// node may not exist.
func (s *Snapshot) NodesRunning(shape *Shape) iter.Seq2[NodeID, int32] {
	return func(yield func(NodeID, int32) bool) {
		if pod := shape.pod; pod == nil {
			s.groups.Get(shape.key).nodes.All()(yield)
		} else if n, bound := s.slotOf(pod); bound && pod.Node != "" && !pod.Finished {
			yield(n, 1)
		}
	}
}

// ShapesIn yields the shapes of a namespace.
func (s *Snapshot) ShapesIn(namespace string) iter.Seq2[string, *Shape] {
	return s.byNamespace.Get(namespace).All()
}

// ShapesOf yields the shapes of the pods that name a controller as their own.
func (s *Snapshot) ShapesOf(owner manifest.Key) iter.Seq2[string, *Shape] {
	return s.byOwner.Get(ownerTag(owner)).All()
}

// OwnersLike yields a shape for each controller that pods name and whose name begins as a key's does.
func (s *Snapshot) OwnersLike(prefix manifest.Key) iter.Seq[*Shape] {
	return s.owners(ownerTag(prefix))
}

// OwnersIn yields a shape for each controller that the pods of a namespace name.
func (s *Snapshot) OwnersIn(namespace string) iter.Seq[*Shape] { return s.owners(namespace + "/") }

func (s *Snapshot) owners(prefix string) iter.Seq[*Shape] {
	return func(yield func(*Shape) bool) {
		for _, shapes := range cow.WithPrefix(s.byOwner, prefix) {
			for _, shape := range shapes.All() {
				if !yield(shape) {
					return
				}
				break
			}
		}
	}
}

// PodsOf returns by name the pods that name a controller as their own, but for the finished ones.
func (s *Snapshot) PodsOf(owner manifest.Key) (pods []*Pod) {
	anyPending := false
	for _, shape := range s.ShapesOf(owner) {
		before := len(pods)
		for n := range s.NodesRunning(shape) {
			for _, pod := range s.Node(n).Pods {
				if shape.Has(pod) {
					pods = append(pods, pod)
				}
			}
		}
		anyPending = anyPending || !shape.Finished && int64(len(pods)-before) < s.Replicas(shape)
	}
	if anyPending {
		pods = append(pods, s.PendingOf(owner)...)
	}
	slices.SortFunc(pods, ByPath)
	return pods
}

// PendingOf returns those of them that wait for a node.
func (s *Snapshot) PendingOf(owner manifest.Key) (pods []*Pod) {
	for _, pod := range s.Pending(owner.Namespace) {
		if pod.Owner() == owner {
			pods = append(pods, pod)
		}
	}
	return pods
}

// ShapesOnPort yields the shapes that take a host port of the same number.
func (s *Snapshot) ShapesOnPort(port corev1.ContainerPort) iter.Seq2[string, *Shape] {
	return s.byPort.Get(portTag(port)).All()
}

// ShapesClaiming yields the shapes that name a claim.
func (s *Snapshot) ShapesClaiming(namespace, claim string) iter.Seq2[string, *Shape] {
	return cow.WithPrefix(s.byClaim, namespace+"/"+claim+" ")
}

// ShapesWithDisks yields the shapes that name a block device.
func (s *Snapshot) ShapesWithDisks() iter.Seq2[string, *Shape] { return s.withDisks.All() }

// TermsRead reports whether any pod's affinity or anti-affinity reads a label.
func (s *Snapshot) TermsRead(key string) bool { return s.termKeys.Get(key) > 0 }

// TermsSelecting yields the terms, of any pods, that are about pods of this shape.
func (s *Snapshot) TermsSelecting(shape *Shape) iter.Seq[*Term] {
	return func(yield func(*Term) bool) {
		s.terms.each("", shape.Labels, func(term *Term) bool { return !term.Selects(s, shape) || yield(term) })
	}
}
