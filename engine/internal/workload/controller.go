package workload

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Template is what some of a workload's pods are made from.
type Template interface {
	// Sample returns a pod like those that it makes, before admission and without a name.
	Sample() *corev1.Pod
	// Locate turns a path in one of its pods into the path in the object, if there is one.
	Locate(path string) string
	// Edit changes the object, as far as it can, so that its pods are changed so.
	Edit(func(*corev1.PodSpec))
}

// Controller is an object that makes pods: the pods that it wants, what it does when
// one goes, and how it scales and rolls. Each kind has a file of its own, and no other
// code asks which kind it has. A bare pod is one too, which wants only itself.
type Controller interface {
	// Template is that of its replicas. Edit changes any other that it has too.
	Template
	// Replicas returns the count that Scale sets, if it has one.
	Replicas() (count int32, scales bool)
	Scale(replicas int32)
	// ReplacesPending reports whether a new template takes the place of a pending pod.
	ReplacesPending() bool
	// Surge returns how many extra pods its rollout starts with, and how many of its pods
	// may be down meanwhile. Both are zero unless its rollouts need room for more replicas.
	Surge() (extra, unavailable int)
	// Differs reports whether its pods are made from something else than an earlier version's.
	Differs(before manifest.Object) bool
	// Gaps are what Berth cannot judge of which pods it makes.
	Gaps() []verdict.Gap
	// Remedies are changes that may get a stalled rollout going, the gentlest first.
	Remedies() []Remedy

	// faults are what the API server has against the fields that say which pods it makes.
	faults() field.ErrorList
	// lacking returns the pods that it wants and that have no node.
	lacking(*expansion) ([]Pod, error)
	// supply returns a function that makes its nth further replica, which is called
	// NAME-n unless the name says more, and the n to begin with.
	supply(*expansion) (replica func(n int) Pod, first int, err error)

	// frozenField names one in which it differs from an earlier version, and may not.
	frozenField(before manifest.Object) words.Plain
	// made reports whether one of its pods is of the template that it has now.
	made(*cluster.Snapshot, *cluster.Pod) bool
	// start returns its Loop, or nil if it acts only once.
	start(Stage) Loop
}

// Traits hold for all the controllers of a kind, so they are known even of one that
// the inventory lacks.
type Traits struct {
	// PerNode says that its pods belong to their nodes, and never move.
	PerNode bool
	// Named says that a pod's name is its identity.
	Named bool
	// Ends says that its pods run to completion.
	Ends bool
	// Scales says that it has a scale subresource.
	Scales bool
	// Rolls says that it replaces its pods when its template changes.
	Rolls bool
	// Once says that a simulation has it make its pods, and nothing more.
	Once bool
	// Frozen says that its template cannot be changed in place.
	Frozen bool
	// Through is the kind of the objects by which it makes its pods, if it does not itself.
	Through manifest.Kind
}

type kind struct {
	Traits
	of func(manifest.Object) Controller
}

// kinds has a line for each kind of controller.
var kinds = map[manifest.Kind]kind{
	manifest.Pod:            podKind,
	"CronJob":               cronJobKind,
	"DaemonSet":             daemonSetKind,
	"Deployment":            deploymentKind,
	"Job":                   jobKind,
	"ReplicaSet":            replicaSetKind,
	"ReplicationController": replicaSetKind,
	"StatefulSet":           statefulSetKind,
}

func kindOf(k manifest.Kind) kind {
	if k.IsCustom() {
		return customKind(k)
	}
	return kinds[k]
}

// Of returns an object as a controller, or nil if it makes no pods. It knows only what the
// object itself says.
func Of(object manifest.Object) Controller {
	if k := kindOf(manifest.KindOf(object)); k.of != nil {
		return k.of(object)
	}
	return nil
}

// In is Of in a cluster, which may have the workload's template, or the pods to go by.
func In(s *cluster.Snapshot, object manifest.Object) Controller {
	if c, isCustom := object.(*manifest.Custom); isCustom && Is(object) {
		return customIn(s, c)
	}
	return Of(object)
}

// Gaps are what Berth cannot judge of which pods a workload makes, and when.
func Gaps(s *cluster.Snapshot, object manifest.Object) []verdict.Gap {
	return append(In(s, object).Gaps(), queueGaps(s, object)...)
}

// Is reports whether an object is or makes pods.
func Is(object manifest.Object) bool { return kindOf(manifest.KindOf(object)).of != nil }

// TraitsOf returns the zero value for a kind that Berth does not know.
func TraitsOf(k manifest.Kind) Traits {
	if k == manifest.Node { // which controls its static pods
		return Traits{PerNode: true}
	}
	return kindOf(k).Traits
}

// Kinds returns Kubernetes' own kinds of controller, less pods, in order.
func Kinds() []manifest.Kind {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kinds)), func(k manifest.Kind) bool { return k == manifest.Pod })
}

// KindsIn adds the custom kinds of which a snapshot has any.
func KindsIn(s *cluster.Snapshot) []manifest.Kind {
	all := Kinds()
	for k := range s.CustomKinds() {
		if customKind(k).of != nil {
			all = append(all, k)
		}
	}
	return all
}

// IsIntermediate reports whether other controllers make their pods through a kind.
func IsIntermediate(k manifest.Kind) bool {
	for _, other := range kinds {
		if other.Through == k && k != "" {
			return true
		}
	}
	return false
}

// CheckStored checks an object of any kind on its way into the inventory.
func CheckStored(object manifest.Object) error {
	if c := Of(object); c != nil {
		return validate.Stored(object, c.faults()...)
	}
	return validate.Stored(object)
}

// CheckSubmitted checks an object of a question. That a pod would be refused is an
// answer and no error, so of a controller it checks only what it needs to make any.
func CheckSubmitted(object manifest.Object) error {
	switch c := Of(object); {
	case c == nil:
		return validate.Stored(object)
	case manifest.KindOf(object) == manifest.Pod:
		return nil
	default:
		return validate.Metadata(object, c.faults()...)
	}
}

// templated is what most controllers do. Each kind embeds it, and says where it differs.
type templated struct{ object manifest.Object }

func (t templated) Sample() *corev1.Pod { return newPod(t.object, refTo(t.object), nil) }

func (t templated) Locate(path string) string {
	_, template := manifest.Template(t.object)
	return strings.TrimPrefix(template+"."+path, ".")
}

func (t templated) Edit(do func(*corev1.PodSpec)) {
	spec, _ := SpecOf(t.object)
	do(spec)
}

func (t templated) Replicas() (int32, bool) {
	replicas := manifest.Replicas(t.object)
	return ptr.Deref(replicas, 0), replicas != nil
}

func (t templated) Scale(replicas int32) { *manifest.Replicas(t.object) = replicas }

func (t templated) Differs(before manifest.Object) bool {
	return digest(before) != digest(t.object) || Restarts(t.object, before)
}

func (templated) frozenField(manifest.Object) words.Plain { return "" }

// frozenSelector is frozenField for a kind whose selector never changes.
func (t templated) frozenSelector(before manifest.Object) words.Plain {
	if equality.Semantic.DeepEqual(manifest.Selector(t.object), manifest.Selector(before)) {
		return ""
	}
	return "spec.selector"
}

// Refusal says why the API server would not let an object take the place of the live one, or is empty.
func Refusal(s *cluster.Snapshot, object manifest.Object) words.Text {
	live := s.Object(manifest.KeyOf(object))
	if live == nil || Of(object).frozenField(live) == "" {
		return words.Text{}
	}
	return words.Say("the API server refuses the update: %s is immutable, and differs from the cluster's", Of(object).frozenField(live))
}

func (templated) ReplacesPending() bool { return true }
func (templated) Surge() (int, int)     { return 0, 0 }
func (templated) Remedies() []Remedy    { return nil }

func (templated) Gaps() []verdict.Gap                       { return nil }
func (templated) made(*cluster.Snapshot, *cluster.Pod) bool { return true }
func (templated) start(Stage) Loop                          { return nil }

func (t templated) faults() field.ErrorList { return validate.Selecting(t.object) }

func (t templated) supply(e *expansion) (func(int) Pod, int, error) {
	pods, err := Of(t.object).lacking(e)
	return func(int) Pod { return Pod{Template: pods[0].Template} }, 0, err
}
