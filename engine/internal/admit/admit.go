// Package admit does to a pod what the API server does between receiving and
// storing it, in the same order and with the same words.
package admit

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
)

// Result is a pod after admission.
type Result struct {
	// Pod is as it would be stored. If it is refused, it is as far as it got.
	Pod      *corev1.Pod
	Refusal  *Refusal
	Injected []Injection
	// Warnings are what the API server would send back or put in its audit log.
	Warnings []words.Text
	// Gaps are the webhooks and policies that would also see the pod.
	Gaps []verdict.Gap
}

// Injection is a value that admission put in a pod.
type Injection struct {
	By    string // the admission plugin
	Path  string // in the pod
	Value words.Text
}

// Refusal is the API server's reason not to create an object.
type Refusal struct {
	// By is the admission plugin, or Validation.
	By    string
	Cause error
	// Claim names the pod's claim, if that is what was refused.
	Claim string
}

// Validation stands for the API server's own checks, which are no plugin.
const Validation = "Validation"

// Message returns what the API server would say when asked to create the pod.
func (r *Refusal) Message(pod string) words.Text {
	name := words.Word{Sort: words.PodName, Text: pod}
	switch {
	case r.Claim != "":
		return words.Say("persistentvolumeclaims %q is forbidden: %v", words.Name(r.Claim), r.Cause)
	case r.By == Validation:
		return words.Say("Pod %q is invalid: %v", name, r.Cause)
	}
	return words.Say("pods %q is forbidden: %v", name, r.Cause)
}

// Admitted reports whether a pod has been through an API server, which gives
// every pod a QoS class.
func Admitted(pod *corev1.Pod) bool { return pod.Status.QOSClass != "" }

type admission struct {
	s *cluster.Snapshot
	Result
}

type step struct {
	name string
	run  func(*admission) error
}

var mutating = []step{
	{"LimitRanger", (*admission).defaultResources},
	{"Priority", (*admission).resolvePriority},
	{"DefaultTolerationSeconds", (*admission).tolerateOutages},
	{"RuntimeClass", (*admission).applyRuntimeClass},
	{"Defaulting", (*admission).prepareForCreate},
}

var validating = []step{
	{Validation, func(a *admission) error { return validate.Pod(a.Pod) }},
	{"LimitRanger", (*admission).checkLimits},
	{"PodSecurity", (*admission).checkSecurity},
	{"RuntimeClass", (*admission).checkOverhead},
}

// Pod admits a copy of a pod. The result holds for its replicas too, so what
// differs between those is left to the caller: the name, and Quotas.
func Pod(s *cluster.Snapshot, pod *corev1.Pod) Result {
	a := admission{s, Result{Pod: pod.DeepCopy()}}
	a.Pod.Status = corev1.PodStatus{}
	if !a.run(step{"NamespaceLifecycle", (*admission).checkNamespace}) || !a.run(mutating...) {
		return a.Result
	}
	a.noteMutators() // one of them may mend what would be refused below
	if a.run(validating...) {
		a.noteValidators()
	}
	return a.Result
}

func (a *admission) run(steps ...step) bool {
	for _, step := range steps {
		before := len(a.Injected)
		if err := step.run(a); err != nil {
			a.Refusal = &Refusal{By: step.name, Cause: err}
			return false
		}
		for i := before; i < len(a.Injected); i++ {
			a.Injected[i].By = step.name
		}
	}
	return true
}

func (a *admission) inject(path string, value words.Text) {
	a.Injected = append(a.Injected, Injection{Path: path, Value: value})
}

// Assume fills in, in place, what admission would have added to a pod that is
// said to exist already. Nothing is refused: it returns what it could not do.
func Assume(s *cluster.Snapshot, pod *corev1.Pod) (problems []error) {
	a := admission{s, Result{Pod: pod}}
	for _, step := range mutating {
		if step.name == "Priority" && pod.Spec.Priority != nil {
			continue // a sketched inventory may give a priority and no class
		}
		if err := step.run(&a); err != nil {
			problems = append(problems, err)
		}
	}
	return problems
}

func (a *admission) checkNamespace() error {
	namespace := cluster.Get[*corev1.Namespace](a.s, "", a.Pod.Namespace)
	if namespace != nil && namespace.Status.Phase == corev1.NamespaceTerminating {
		return words.Errorf("unable to create new content in namespace %s because it is being terminated", words.Namespace(namespace.Name))
	}
	return nil
}
