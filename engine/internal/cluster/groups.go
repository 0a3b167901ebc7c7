package cluster

import (
	"iter"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/manifest"
)

// groupIndex counts pods by shape, and finds shapes by what rules ask about.
type groupIndex struct {
	groups cow.Map[string, group] // by the shape's key

	byNamespace tagged[*Shape]
	byOwner     tagged[*Shape]
	byLabel     tagged[*Shape]
	byPort      tagged[*Shape]
	byClaim     tagged[*Shape]
	withDisks   cow.Map[string, *Shape]
	terms       tagged[*Term] // by a label that they demand
}

type group struct {
	shape *Shape
	pods  int32                  // pending and finished ones too
	nodes cow.Map[NodeID, int32] // pods on each node
	ready int32                  // of the pods on nodes
}

// tagged files values under tags, and within a tag by a key of their own.
type tagged[V any] = cow.Map[string, cow.Map[string, V]]

func file[V any](o *cow.Owner, index *tagged[V], tag, key string, value V, add bool) {
	values := index.Edit(o, tag)
	if setIf(o, values, key, value, add); values.Len() == 0 {
		index.Delete(o, tag)
	}
}

// editGroup returns a shape's group for writing, making one if there is none.
// Call releaseGroup after taking a pod out of it.
func (f *Fork) editGroup(shape *Shape) *group {
	g := f.state.groups.Edit(f.owner, shape.key)
	if g.shape == nil {
		g.shape = f.state.sized(shape)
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
	for _, claim := range shape.Claims {
		if !claim.Ephemeral {
			file(o, &s.byClaim, shape.Namespace+"/"+claim.Name, shape.key, shape, add)
		}
	}
	if len(shape.Disks) > 0 {
		setIf(o, &s.withDisks, shape.key, shape, add)
	}
	for i, term := range shape.Terms {
		for _, tag := range term.Selector.tags() {
			file(o, &s.terms, tag, shape.key+strconv.Itoa(i), term, add)
		}
	}
}

func ownerTag(owner manifest.Key) string {
	return owner.Namespace + "/" + string(owner.Kind) + "/" + owner.Name
}

func portTag(port corev1.ContainerPort) string { return strconv.Itoa(int(port.HostPort)) }

// Replicas returns the number of pods of a shape, wherever they are.
func (s *Snapshot) Replicas(shape *Shape) int64 { return int64(s.groups.Get(shape.key).pods) }

// Ready counts the pods of a shape that are on nodes, and not said to be unready.
func (s *Snapshot) Ready(shape *Shape) int { return int(s.groups.Get(shape.key).ready) }

// NodesRunning yields each slot that has pods of a shape, with their number. The slot's
// node may not exist.
func (s *Snapshot) NodesRunning(shape *Shape) iter.Seq2[NodeID, int32] {
	return s.groups.Get(shape.key).nodes.All()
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
				if pod.Shape == shape {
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
	return s.byClaim.Get(namespace + "/" + claim).All()
}

// ShapesWithDisks yields the shapes that name a block device.
func (s *Snapshot) ShapesWithDisks() iter.Seq2[string, *Shape] { return s.withDisks.All() }

// Query is a selector with the index keys that can narrow a search for it.
type Query struct {
	selector  Selector
	namespace string
	tags      [][]string // a match has one tag of each list
}

// NewQuery prepares a search for the shapes that match a selector, in one
// namespace or, if that is empty, in all.
func NewQuery(selector Selector, namespace string) Query {
	q := Query{selector: selector, namespace: namespace}
	for _, r := range selector.Requirements {
		if tags := tags(r); tags != nil {
			q.tags = append(q.tags, tags)
		}
	}
	return q
}

// Matches reports whether a search would find this shape.
func (q *Query) Matches(shape *Shape) bool {
	return (q.namespace == "" || q.namespace == shape.Namespace) && q.selector.Matches(shape.Labels)
}

// Find yields the shapes that match, reading the shortest list that has them all.
func (s *Snapshot) Find(q *Query) iter.Seq[*Shape] {
	return func(yield func(*Shape) bool) {
		if q.selector.Nothing {
			return
		}
		index, shortest, size := s.byNamespace, []string{q.namespace}, math.MaxInt
		if q.namespace != "" {
			size = index.Get(q.namespace).Len()
		}
		for _, tags := range q.tags {
			total := 0
			for _, tag := range tags {
				total += s.byLabel.Get(tag).Len()
			}
			if total < size {
				index, shortest, size = s.byLabel, tags, total
			}
		}
		if size == math.MaxInt {
			shortest = nil
			for namespace := range index.All() {
				shortest = append(shortest, namespace)
			}
		}
		for _, tag := range shortest {
			for _, shape := range index.Get(tag).All() {
				if q.Matches(shape) && !yield(shape) {
					return
				}
			}
		}
	}
}

// TermsSelecting yields the terms, of any pods, that are about pods of this shape.
func (s *Snapshot) TermsSelecting(shape *Shape) iter.Seq[*Term] {
	return func(yield func(*Term) bool) {
		under := func(tag string) bool {
			for _, term := range s.terms.Get(tag).All() {
				if term.Selects(s, shape) && !yield(term) {
					return false
				}
			}
			return true
		}
		if s.terms.Len() == 0 || !under(anyLabel) {
			return
		}
		for key, value := range shape.Labels {
			if !under(labelTag(key, value)) {
				return
			}
		}
	}
}
