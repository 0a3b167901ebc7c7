package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

var podKind = kind{Traits{Named: true, Once: true}, func(o manifest.Object) Controller { return barePod{templated{o}, o.(*corev1.Pod)} }}

type barePod struct {
	templated
	pod *corev1.Pod
}

func (p barePod) Sample() *corev1.Pod   { return p.pod }
func (barePod) faults() field.ErrorList { return nil }

func (p barePod) lacking(e *expansion) ([]Pod, error) {
	pod := p.pod
	// A pod that has been scheduled is asked about afresh. Only one that has
	// yet to be created names its own node.
	if pod.Spec.NodeName != "" && (e.Stored || admit.Admitted(pod)) {
		e.note(words.Say("is on %s; it is decided as if it were pending", words.Node(pod.Spec.NodeName)))
		pod.Spec.NodeName, pod.DeletionTimestamp = "", nil
		pod.Status = corev1.PodStatus{QOSClass: pod.Status.QOSClass}
	}
	e.fork.Reopen(pod.Namespace + "/" + pod.Name)
	if e.replicas == nil {
		only := e.named(pod.Name, pod)
		only.Copy = e.Copy
		return []Pod{only}, e.checkCount(0)
	}
	copies, err := e.invent(pod.Name, pod, int(*e.replicas))
	for i := range copies {
		copies[i].Copy = i > 0 || e.Copy // the first takes the place of the original
	}
	return copies, err
}

func (p barePod) supply(e *expansion) (func(int) Pod, int, error) {
	template := p.pod
	if e.Stored || admit.Admitted(template) {
		template = Afresh(template)
	}
	return func(int) Pod { return Pod{Template: template, Copy: true} }, 0, nil
}
