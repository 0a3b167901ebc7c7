package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Rollout is a controller's pods on their way to a new template.
type Rollout struct {
	Stage
	Fork *cluster.Fork
	// Old has the live pods of earlier templates, and Updated the new ones on nodes.
	Old, Updated []*cluster.Pod
	// Waiting are the new pods without a node.
	Waiting []Pod
	// InOrder says that a waiting pod holds up those after it.
	InOrder bool
}

// Stage is the rest of the cluster, as a rollout meets it.
type Stage interface {
	// Start is called once the fork has all that the new pods need.
	Start()
	// Schedule tries each waiting pod.
	Schedule()
	// Stalls tries an old pod that is pending, and reports whether it stays so.
	Stalls(Pod) bool
	// Retire deletes an old pod.
	Retire(*cluster.Pod)
	// EndStep lets the new pods become ready, and reports whether the step did anything.
	EndStep() bool
	Warn(words.Text)
	Yield() error
}

// Remedy is a change to a controller that may get its rollout going.
type Remedy struct {
	Description words.Text
	Edit        func(manifest.Object)
}

var (
	oldPodFirst = words.Say("set maxSurge 0 and maxUnavailable 1: an old pod goes before each new one comes")
	unchanged   = words.Say("its template has not changed, so this is what `kubectl rollout restart` would do")
)

func pods(count int32) *intstr.IntOrString { return new(intstr.FromInt32(count)) }

// Restarted returns a copy whose template differs, as after `kubectl rollout restart`.
func Restarted(object manifest.Object) manifest.Object {
	object = object.DeepCopyObject().(manifest.Object)
	template, _ := manifest.Template(object)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "berth/restarted", template.Annotations["berth/restarted"]+"+")
	return object
}

// warnOfUnready is for pods that the controller waits for. Whether they will ever
// be ready is not a matter of placement.
func (r *Rollout) warnOfUnready(pods []*cluster.Pod) {
	if i := slices.IndexFunc(pods, func(p *cluster.Pod) bool { return p.Node != "" && p.Unready }); i >= 0 {
		r.Warn(words.Say("the pod %s is not ready, and is taken to become so; until then it holds the rollout up", words.Pod(pods[i].Path)))
	}
}

func (r *Rollout) object(pod *cluster.Pod) *corev1.Pod {
	return r.Fork.View().Object(pod.Key()).(*corev1.Pod)
}
