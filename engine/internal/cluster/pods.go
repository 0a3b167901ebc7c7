package cluster

import (
	"bytes"
	"iter"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/manifest"
)

type podIndex struct {
	pods       cow.Map[string, *Pod] // by path, as are the next three
	resizing   cow.Map[string, *Pod] // those whose size depends on the version
	pending    cow.Map[string, *Pod]
	nominated  cow.Map[string, *Pod]
	ending     cow.Map[string, *Pod]  // terminating or finished, by node, a space and path
	priorities cow.Map[int32, int32]  // pods on nodes
	schedulers cow.Map[string, int32] // likewise, but for the default one
	groupIndex
	holdIndex
}

// Pod is what sets one pod apart from its replicas.
type Pod struct {
	*Shape
	Path      string // "namespace/name"
	Node      string // empty while it is pending
	Nominated string // the node that a pending pod has preempted on
	Started   int64  // in Unix seconds; the largest value if it has not started
	Preempted bool   // it is terminating to make room for another
	Unready   bool   // its status says so
	Origin    manifest.Origin
	altered   bool   // the fields above say more than its object does
	slot      NodeID // most likely that of Node, which spares a search

	// The object is in data or, if a batch made the pod, is like template.
	data     []byte
	template *corev1.Pod
}

// NewPod returns the compact form of a pod whose shape is known.
func NewPod(pod *corev1.Pod, shape *Shape) Pod {
	p := Pod{Shape: shape, Path: pod.Namespace + "/" + pod.Name, Node: pod.Spec.NodeName, Started: math.MaxInt64}
	if p.Node == "" {
		p.Nominated = pod.Status.NominatedNodeName
	}
	if pod.Status.StartTime != nil {
		p.Started = pod.Status.StartTime.Unix()
	}
	p.Unready = pod.Status.Phase == corev1.PodPending // no kubelet may have seen it yet
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			p.Unready = c.Status != corev1.ConditionTrue
		}
		if c.Type == corev1.DisruptionTarget {
			p.Preempted = shape.Terminating && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
		}
	}
	return p
}

// Like returns the compact form of a new pod that is like a template, which it
// keeps. The caller gives it its Path and Node.
func Like(template *corev1.Pod, shape *Shape) Pod {
	p := NewPod(template, shape)
	p.template, p.Unready = template, false
	return p
}

// BindTo gives a pod that is in no snapshot its node.
func (p *Pod) BindTo(s *Snapshot, n NodeID) { p.Node, p.Nominated, p.slot = s.Node(n).Name, "", n }

// AsReady returns a copy that is ready, or is not.
func (p *Pod) AsReady(ready bool) Pod {
	next := *p
	next.Unready, next.altered = !ready, true
	return next
}

// AsTerminating returns a copy that is being deleted.
func (p *Pod) AsTerminating(s *Snapshot) Pod {
	next := p.AsReady(false)
	next.Shape = s.terminating(p.Shape)
	return next
}

// Named returns a copy with another name.
func (p *Pod) Named(name string) Pod {
	next := *p
	next.Path, next.altered = p.Namespace+"/"+name, true
	return next
}

func (p *Pod) record() manifest.Record {
	if p.template == nil && !p.altered {
		return manifest.Record{Key: p.Key(), Data: p.data, Origin: p.Origin}
	}
	record := manifest.Encode(p.Object())
	record.Origin = p.Origin
	return record
}

// Object returns the whole pod, for reading. It need not be in any snapshot.
func (p *Pod) Object() *corev1.Pod {
	var object corev1.Pod
	if p.template != nil {
		object = *p.template
	} else {
		object = *mustDecode(manifest.Record{Key: p.Key(), Data: p.data}).(*corev1.Pod)
	}
	object.Name, object.Spec.NodeName = p.Name(), p.Node
	if p.template != nil {
		object.Status.NominatedNodeName = p.Nominated
	}
	placed := p.template != nil && p.Node != ""
	if p.altered || placed && object.Status.Phase == corev1.PodPending {
		p.alter(&object)
	}
	return &object
}

func (p *Pod) alter(object *corev1.Pod) {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	if p.Unready {
		ready.Status = corev1.ConditionFalse
	} else if object.Status.Phase == corev1.PodPending {
		object.Status.Phase = corev1.PodRunning
	}
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }
	object.Status.Conditions = append(slices.DeleteFunc(slices.Clone(object.Status.Conditions), isReady), ready)
	if p.Terminating && object.DeletionTimestamp == nil {
		object.DeletionTimestamp = new(metav1.Unix(0, 0)) // the engine has no clock
	}
}

// Annotation returns one of the pod's annotations, and is quick if it has no such key.
func (p *Pod) Annotation(key string) string {
	switch {
	case p.template != nil:
		return p.template.Annotations[key]
	case !bytes.Contains(p.data, []byte(key)):
		return ""
	}
	return p.Object().Annotations[key]
}

// ByPath orders pods by namespace and name.
func ByPath(a, b *Pod) int { return strings.Compare(a.Path, b.Path) }

// Name returns the pod's name.
func (p *Pod) Name() string { return p.Path[len(p.Namespace)+1:] }

// Key returns the pod's key.
func (p *Pod) Key() manifest.Key {
	return manifest.Key{Kind: manifest.Pod, Namespace: p.Namespace, Name: p.Name()}
}

// Pod returns the pod at "namespace/name", or nil.
func (s *Snapshot) Pod(path string) *Pod { return s.pods.Get(path) }

// Pods yields them all by path.
func (s *Snapshot) Pods() iter.Seq2[string, *Pod] { return s.pods.All() }

// Pending yields by path the pods that wait for a node, in one namespace or,
// if that is empty, in all.
func (s *Snapshot) Pending(namespace string) iter.Seq2[string, *Pod] {
	if namespace == "" {
		return s.pending.All()
	}
	return cow.WithPrefix(s.pending, namespace+"/")
}

// Ending yields the pods that are terminating or finished, on one node or, if that is empty, anywhere.
func (s *Snapshot) Ending(node string) iter.Seq2[string, *Pod] {
	if node == "" {
		return s.ending.All()
	}
	return cow.WithPrefix(s.ending, node+" ")
}

// Nominated yields the pending pods that have a nominated node.
func (s *Snapshot) Nominated() iter.Seq2[string, *Pod] { return s.nominated.All() }

// RunsBelow reports whether any pod on a node has less than this priority.
func (s *Snapshot) RunsBelow(priority int32) bool {
	for lowest := range s.priorities.All() {
		return lowest < priority
	}
	return false
}

// HasBound reports whether a pod that names some other scheduler is on a node, and not by
// a decision of Berth's. That shows that the cluster runs such a scheduler.
func (s *Snapshot) HasBound(scheduler string) bool {
	return s.schedulers.Get(scheduler) > 0 || s.Observed().schedulers.Get(scheduler) > 0
}

// Real reports whether an API server has made the pod, and not Berth or a person at a keyboard.
func (p *Pod) Real() bool {
	if p.template != nil || p.Hold != nil {
		return false
	}
	made := false
	p.eachField(podMetadata, func(number uint64, value []byte) {
		made = made || (number == metadataUID || number == metadataCreated) && len(value) > 0
	})
	return made
}

// PutPod creates or replaces a pod.
func (f *Fork) PutPod(p Pod) {
	slot := f.state.pods.Edit(f.owner, p.Path)
	old := *slot
	*slot = &p
	var kept keeping
	if old != nil {
		kept = keeping{group: old.key == p.key || p.before != nil && old.key == p.before.key, room: p.takesRoomOf(old)}
		f.indexPod(old, false, kept)
	}
	f.indexPod(&p, true, keeping{room: kept.room})
}

// keeping is what a pod that is replaced hands on, so that it need not be undone and done again.
type keeping struct{ group, room bool }

func (p *Pod) takesRoomOf(old *Pod) bool {
	return p.Node == old.Node && p.Finished == old.Finished && p.sizes == nil && p.Assumed == old.Assumed && slices.Equal(p.Requests, old.Requests)
}

// DeletePod removes the pod at "namespace/name", if there is one, and releases its devices.
func (f *Fork) DeletePod(path string) {
	if p := f.removePod(path); p != nil {
		f.releaseClaims(p)
	}
}

// Reopen is DeletePod for a pod that is about to be decided. If it is pending it keeps its claims.
func (f *Fork) Reopen(path string) {
	if p := f.removePod(path); p != nil && p.Node != "" {
		f.releaseClaims(p)
	}
}

func (f *Fork) removePod(path string) *Pod {
	p := f.state.pods.Get(path)
	if p != nil {
		f.indexPod(p, false, keeping{})
		f.state.pods.Delete(f.owner, path)
	}
	return p
}

func (f *Fork) indexPod(p *Pod, add bool, kept keeping) {
	s, o := &f.state, f.owner
	group := f.editGroup(p.Shape)
	switch {
	case add && p.varied:
		p.Shape = group.shape.Sibling(p.Labels, p.Claims)
		p.pod = p
	case add:
		p.Shape = group.shape // let go of an equal copy
	}
	if p.varied {
		f.indexMember(group, p, add)
	}
	if group.pods == 0 && p.before == nil {
		group.spentBudgets = s.countSpentBudgets(group.shape)
	}
	group.pods += int32(sign(add))
	switch {
	case p.Finished:
	case p.Node == "":
		setIf(o, &s.pending, p.Path, p, add)
		if p.Nominated != "" {
			setIf(o, &s.nominated, p.Path, p, add)
		}
	default:
		count(o, &group.nodes, f.putOnNode(p, group, add, kept), add)
		count(o, &s.priorities, p.Priority, add)
		if p.Scheduler != corev1.DefaultSchedulerName && p.template == nil {
			count(o, &s.schedulers, p.Scheduler, add)
		}
		if !p.Unready {
			group.ready += int32(sign(add))
		}
	}
	if p.Terminating || p.Finished {
		setIf(o, &s.ending, p.Node+" "+p.Path, p, add)
	}
	if p.sizes != nil {
		setIf(o, &s.resizing, p.Path, p, add)
	}
	if p.Hold != nil {
		f.indexHold(p, add)
	}
	if !kept.group {
		f.releaseGroup(group)
	}
}

// putOnNode puts a pod on its node or takes it off.
func (f *Fork) putOnNode(p *Pod, g *group, add bool, kept keeping) NodeID {
	n, known := f.state.slotOf(p)
	if !known {
		n = f.newSlot(p.Node)
	}
	node := f.editSlot(n)
	if add {
		p.Node, p.slot = node.Name, n // it lets go of its own copy of the name
	}
	if g.spentBudgets > 0 {
		node.guard(p.Shape, sign(add))
	}
	node.Pods = withOrWithout(node.Pods, p, add)
	if volumes := len(p.Claims) + len(p.Disks); volumes > 0 {
		node.Volumes += int(sign(add)) * volumes
		f.measureCrowding(n, node)
	}
	f.state.journal.add(Move{p.Shape, n, int32(sign(add))})
	if !kept.room {
		f.charge(n, node.Pods, p, sign(add))
		f.releaseNode(n, node)
	}
	return n
}

// count changes a key's count by one, and drops the key at zero.
func count[K int32 | NodeID | string](o *cow.Owner, counts *cow.Map[K, int32], key K, add bool) {
	n := counts.Edit(o, key)
	*n += int32(sign(add))
	if *n == 0 {
		counts.Delete(o, key)
	}
}
