package workload

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Loop is a controller at work in a simulation. It keeps counts as its pods change, so
// that a step costs what it does and not what the controller has.
type Loop interface {
	// Sync does what the controller would do next. It is called after any change to its
	// pods and, if it says so, once more when the scheduler has had its turn.
	Sync() (again bool)
	// Changed tells it that one of its pods has left a state, which was a live one.
	Changed(m *Member, from State)
	// Update gives it a new version of its object, and reports whether that starts a
	// rollout. byHand has somebody resume it if it is paused, or delete its pods in turn
	// if it leaves that to them.
	Update(object manifest.Object, byHand bool) (rolls bool, err error)
	// Members returns its pods that are live or terminating.
	Members() []*Member
	// Withheld returns the pods that it lacks and does not make, each with its Obstacle.
	// One without a name takes nobody's place.
	Withheld() []Pod
	// Finish stores what it has to remember.
	Finish()
}

// RollingLoop is the Loop of a kind that Rolls.
type RollingLoop interface {
	Loop
	// IsNew reports whether a pod is of the template that it rolls to.
	IsNew(*Member) bool
	// Done reports whether `kubectl rollout status` would say so.
	Done() bool
}

// NodeLoop is the Loop of a kind that is PerNode.
type NodeLoop interface {
	Loop
	// NodeChanged tells it of a node that is new, gone, or has other labels or taints.
	NodeChanged(name string)
}

// Stage is the cluster as one controller meets it.
type Stage interface {
	View() *cluster.Snapshot
	Memo() *Memo
	// Resumes reports whether controllers go on with what they had left undone.
	Resumes() bool
	// Asked reports whether a change applies or scales the controller.
	Asked() bool
	// Put stores an object that is not a pod.
	Put(manifest.Object)
	// Member returns the one Member of a pod in the view.
	Member(*cluster.Pod) *Member
	// Displaced is Member for a pod that was ending, and whose end is the changes' doing.
	Displaced(*cluster.Pod) *Member
	// Create asks for a pod, in place of one that has gone unless that is nil. It names
	// a pod that has no name.
	Create(pod Pod, inPlaceOf *Member) *Member
	// Delete deletes a pod, or takes back the asking.
	Delete(*Member)
	// Warn says something of its rollout.
	Warn(words.Text)
}

// Member is a pod that a controller has or has asked for.
type Member struct {
	Path  string
	State State
	// Pod is nil until it exists, and stays once it has gone.
	Pod *cluster.Pod
	// Made is nil for a pod of the inventory.
	Made *Pod
	// Again says that its end counts for nothing against its controller, as that of the pod that it replaced did.
	Again bool
	// Cause is why it is no longer live.
	Cause Cause
}

// State is how far a pod has come.
type State int8

// The states.
const (
	Asked       State = iota // it has yet to be admitted, or was refused
	Pending                  // it has no node
	Unready                  // it has one
	Ready                    //
	Terminating              // for good, on an unreachable node
	Gone
)

// Live reports whether a controller counts such a pod among those that it has.
func (s State) Live() bool { return s < Terminating }

// StateOf returns that of a pod in a snapshot. One that is on its way out counts as gone.
func StateOf(s *cluster.Snapshot, pod *cluster.Pod) State {
	switch {
	case pod == nil || pod.Finished:
		return Gone
	case pod.Terminating && Lingers(s, pod.Node):
		return Terminating
	case pod.Terminating:
		return Gone
	case pod.Node == "":
		return Pending
	case pod.Unready:
		return Unready
	}
	return Ready
}

// Lingers reports whether a pod that is deleted from a node stays there, terminating.
func Lingers(s *cluster.Snapshot, node string) bool {
	n, exists := s.NodeNamed(node)
	return exists && s.Node(n).Tainted(corev1.TaintNodeUnreachable) && !s.Node(n).Tainted(corev1.TaintNodeOutOfService)
}

// Cause is what ends a pod.
type Cause int8

// The causes.
const (
	Retired   Cause = iota + 1 // by its controller, or along with it
	Deleted                    // by somebody else
	Disrupted                  // by a drain, a taint, preemption or the loss of its node
)

// Node returns the pod's node, if it has one.
func (m *Member) Node() string {
	if m.Pod == nil {
		return ""
	}
	return m.Pod.Node
}

// Name returns the pod's name.
func (m *Member) Name() string { return m.Path[strings.IndexByte(m.Path, '/')+1:] }

func (m *Member) label(key string) string {
	if m.Made != nil {
		return m.Made.Template.Labels[key]
	}
	return m.Pod.Labels[key]
}

// ownerName names the pod's own controller.
func (m *Member) ownerName() string {
	if m.Made != nil {
		return cluster.ControllerOf(m.Made.Template).Name
	}
	return m.Pod.Controller.Name
}

// vacates reports whether a pod has gone that its controller did not give up.
func (m *Member) vacates() bool { return !m.State.Live() && m.Cause != Retired && m.Pod != nil }

// Start returns the loop of a controller, or nil if it is of a kind that acts only once.
// One that is past Berth's limits is taken to want the pods that it has.
func Start(stage Stage, object manifest.Object) Loop {
	if _, scales := Of(object).Replicas(); scales && CheckSize(object) != nil {
		object = object.DeepCopyObject().(manifest.Object)
		Of(object).Scale(int32(len(Members(stage.View(), object))))
	}
	return Of(object).start(stage)
}

// Loops reports whether a kind has a Loop.
func Loops(k manifest.Kind) bool { return kindOf(k).of != nil && !kindOf(k).Once }

// Size returns how many pods a controller asks for, or 0 if its object does not say.
func Size(object manifest.Object) int {
	if c, isCustom := Of(object).(custom); isCustom {
		return c.size()
	}
	replicas, _ := Of(object).Replicas()
	return int(replicas)
}

// CheckSize refuses a controller whose pods would be too many, or too large together.
func CheckSize(object manifest.Object) error {
	replicas := Size(object)
	if replicas > MaxPods {
		return ErrTooMany
	}
	if template, _ := manifest.Template(object); template != nil && TraitsOf(manifest.KindOf(object)).Named {
		return (&expansion{expander: new(expander)}).checkCopies(replicas, object.(interface{ Size() int }).Size())
	}
	return nil
}

// Obstacle is why a controller does not make a pod.
type Obstacle struct {
	Why words.Text
	// NeedsPerson says that nothing in the cluster will clear it.
	NeedsPerson bool
}

// Lingering is the obstacle that a pod is which cannot finish terminating.
func Lingering(pod *cluster.Pod) *Obstacle {
	why := words.Say("%s cannot finish terminating, as %s is unreachable; %s", words.Pod(pod.Path), words.Node(pod.Node), Release)
	return &Obstacle{why, true}
}

// Release says what ends a pod on an unreachable node.
var Release = words.Say("delete the node, taint it node.kubernetes.io/out-of-service, or force-delete the pod")
