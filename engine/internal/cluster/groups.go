package cluster

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/manifest"
)

// groupIndex counts pods by shape, and finds shapes by what rules ask about.
type groupIndex struct {
	groups  cow.Map[string, *group] // by the shape's key
	endings int                     // how many of those have an ending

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
	// spentBudgets counts those that select its pods, if it has any, and are sure to allow no eviction.
	// That of an ending is zero.
	spentBudgets int32
	// members has, by path, the pods of a family.
	members cow.Map[string, *Pod]
	// ending is the group of those that a question has had terminate. It shares this one's places in
	// the indexes that are read through listed, which keeps the failure of a node cheap.
	ending *group
	owner  *cow.Owner
}

var noGroup group

// groupOf returns a shape's for reading, which is empty if it has none.
func (s *Snapshot) groupOf(shape *Shape) *group {
	if shape.before != nil {
		return cmp.Or(s.groupOf(shape.before).ending, &noGroup)
	}
	return cmp.Or(s.groups.Get(shape.key), &noGroup)
}

// listed yields those of an index's shapes that have pods, each before that of its ending.
func (s *Snapshot) listed(shapes cow.Map[string, *Shape]) iter.Seq2[string, *Shape] {
	return func(yield func(string, *Shape) bool) {
		for key, shape := range shapes.All() {
			g := &noGroup
			if s.endings > 0 {
				g = s.groupOf(shape)
			}
			if (g.pods > 0 || g.ending == nil) && !yield(key, shape) || g.ending != nil && !yield(g.ending.shape.key, g.ending.shape) {
				return
			}
		}
	}
}

// editGroup returns a shape's group for writing, making one if there is none.
// Call releaseGroup after taking a pod out of it.
func (f *Fork) editGroup(shape *Shape) *group {
	var place **group
	if shape.before == nil {
		place = f.state.groups.Edit(f.owner, shape.key)
	} else {
		place = &f.editGroup(shape.before).ending
	}
	switch g := *place; {
	case g == nil:
		*place = &group{shape: f.state.sized(shape.Family()), owner: f.owner}
		f.indexShape((*place).shape, true)
	case g.owner != f.owner:
		*place = new(*g)
		(*place).owner = f.owner
	}
	return *place
}

func (f *Fork) releaseGroup(g *group) {
	if g.pods > 0 || g.ending != nil {
		return
	}
	f.indexShape(g.shape, false)
	if g.shape.before == nil {
		f.state.groups.Delete(f.owner, g.shape.key)
		return
	}
	g = f.editGroup(g.shape.before)
	g.ending = nil
	f.releaseGroup(g)
}

func (f *Fork) indexShape(shape *Shape, add bool) {
	s, o := &f.state, f.owner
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
	if shape.before != nil {
		s.endings += int(sign(add))
		return
	}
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
	return int64(s.groupOf(shape).pods)
}

// Ready counts the pods of a shape that are on nodes, and not said to be unready.
func (s *Snapshot) Ready(shape *Shape) int {
	switch pod := shape.pod; {
	case pod == nil:
		return int(s.groupOf(shape).ready)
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
			s.groupOf(shape).nodes.All()(yield)
		} else if n, bound := s.slotOf(pod); bound && pod.Node != "" && !pod.Finished {
			yield(n, 1)
		}
	}
}

// ShapesIn yields the shapes of a namespace.
func (s *Snapshot) ShapesIn(namespace string) iter.Seq2[string, *Shape] {
	return s.listed(s.byNamespace.Get(namespace))
}

// ShapesOf yields the shapes of the pods that name a controller as their own.
func (s *Snapshot) ShapesOf(owner manifest.Key) iter.Seq2[string, *Shape] {
	return s.listed(s.byOwner.Get(ownerTag(owner)))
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
			for _, shape := range s.listed(shapes) {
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
		if shape.varied && !shape.Finished {
			for _, pod := range s.groupOf(shape).members.All() {
				if anyPending = anyPending || pod.Node == ""; pod.Node != "" {
					pods = append(pods, pod)
				}
			}
			continue
		}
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
	return s.listed(s.byPort.Get(portTag(port)))
}

// ShapesClaiming yields the shapes that name a claim. Like the next two, it may yield one whose pods are all in its ending.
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
