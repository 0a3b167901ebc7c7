// Package admit does to a pod what the API server does between receiving and
// storing it, in the same order and with the same words.
package admit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/policy"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Result is a pod after admission.
type Result struct {
	// Pod is as it would be stored. If it is refused, it is as far as it got. It may share parts with the one that was sent.
	Pod      *corev1.Pod
	Refusal  *Refusal
	Injected []Injection
	// Warnings are what the API server would send back or put in its audit log.
	Warnings []words.Text
	// Gaps are the webhooks and policies that would also see the pod.
	Gaps []verdict.Gap
	// MissedName says that the pod has no name, and that some policy asked for it.
	MissedName bool
}

// Injection is a value that admission put in a pod.
type Injection struct {
	By    string // the admission plugin
	Path  string // in the pod
	Value words.Text
	// Source is nil if one of the API server's own plugins sets it.
	Source *Source
}

// Source is a policy, a webhook or the like that sets something.
type Source struct {
	// Pod is the live one that it is learnt from, if any, as "namespace/name".
	Pod string
	// Who is thought to set it.
	Who words.Text
	// Container and Resource name the request, if it is one or is that of a whole container.
	Container string
	Resource  corev1.ResourceName
	// Advice, if not nil, says how to have Who ask for at most some amount.
	Advice func(container string, most cluster.Amount) words.Text
}

// Witness knows from live pods what a cluster's webhooks and further plugins do.
type Witness interface {
	// Mutate does that to a pod which some webhooks match, and whose parts it must copy before it changes them.
	// It reports whether that is all that one does.
	Mutate(pod *corev1.Pod, hooks []Hook) (injected []Injection, settles func(Hook) bool)
	// Passes reports whether a validating hook has let in a pod like the one given to Mutate,
	// which was sent so.
	Passes(hook Hook, sent *corev1.Pod) bool
	// Model returns the live pod that Mutate went by, if any, and Berth's idea of it.
	Model() (unaided, live *corev1.Pod)
}

// Refusal is the API server's reason not to create an object.
type Refusal struct {
	// By is the admission plugin, or Validation.
	By    string
	Cause error
	// Claim names the pod's claim, if that is what was refused.
	Claim string
	// Controller is the pod's workload, if that is.
	Controller manifest.Key
}

// Validation stands for the API server's own checks, which are no plugin.
const Validation = "Validation"

// Message returns what the API server would say when asked to create the pod.
func (r *Refusal) Message(pod string) words.Text {
	name := words.Word{Sort: words.PodName, Text: pod}
	switch {
	case r.By == mutatingPolicies, r.By == byDryRun:
		return words.Of(r.Cause)
	case r.Controller.Kind != "":
		return words.Say("%s %q is forbidden: %v", words.Plain(r.Controller.Kind.Resource().GroupResource().String()), words.Name(r.Controller.Name), r.Cause)
	case r.Claim != "":
		return words.Say("persistentvolumeclaims %q is forbidden: %v", words.Name(r.Claim), r.Cause)
	case r.By == Validation:
		return words.Say("Pod %q is invalid: %v", name, r.Cause)
	}
	return words.Say("pods %q is forbidden: %v", name, r.Cause)
}

// Quotes reports whether its cause says who refuses.
func (r *Refusal) Quotes() bool {
	return r.By == mutatingPolicies || r.By == validatingPolicies || r.By == byDryRun
}

// Admitted reports whether a pod has been through an API server, which gives
// every pod a QoS class.
func Admitted(pod *corev1.Pod) bool { return pod.Status.QOSClass != "" }

type admission struct {
	s *cluster.Snapshot
	Result
	sent   *corev1.Pod
	shares bool // Pod has parts of sent
	// namespace is nil if the inventory lacks it.
	namespace *corev1.Namespace
	witness   Witness // may be nil
	request   policy.Request
	mutators  []Hook // that see the pod, and that Berth cannot run
	changed   bool   // by a policy or the witness
}

type step struct {
	name string
	run  func(*admission) error
}

var mutating = []step{
	{"Defaulting", (*admission).defaultOnReading},
	{"LimitRanger", (*admission).defaultResources},
	{"PodNodeSelector", (*admission).selectAsNamespace},
	{"Priority", (*admission).resolvePriority},
	{"DefaultTolerationSeconds", (*admission).tolerateOutages},
	{"PodTolerationRestriction", (*admission).tolerateAsNamespace},
	{"RuntimeClass", (*admission).applyRuntimeClass},
}

var (
	existing = []step{{"NamespaceLifecycle", (*admission).checkNamespace}, {"ServiceAccount", (*admission).checkServiceAccount}}
	creating = step{"Defaulting", (*admission).prepareForCreate}
)

var validating = []step{
	{Validation, func(a *admission) error { return validate.Pod(a.Pod) }},
	{"LimitRanger", (*admission).checkLimits},
	{"PodSecurity", (*admission).checkSecurity},
	{"RuntimeClass", (*admission).checkOverhead},
	{validatingPolicies, (*admission).checkPolicies},
	{"ValidatingAdmissionWebhook", (*admission).noteValidatingWebhooks},
}

// Pod admits a copy of a pod. The result holds for its replicas too, so what
// differs between those is left to the caller: the name, and Quotas.
func Pod(s *cluster.Snapshot, pod *corev1.Pod) Result { return Witnessed(s, pod, nil) }

// Witnessed is Pod, with a witness, which may be nil, in the place of what Berth cannot run.
func Witnessed(s *cluster.Snapshot, pod *corev1.Pod, witness Witness) Result {
	a := begin(s, pod, witness)
	if a.run(existing...) && a.mutate() && a.run(creating) && a.run(validating...) {
		a.notePlatform()
	}
	a.MissedName = a.request.MissedName
	return a.Result
}

func begin(s *cluster.Snapshot, pod *corev1.Pod, witness Witness) *admission {
	a := &admission{s: s, Result: Result{Pod: new(*pod)}, sent: pod, shares: true, witness: witness, request: policy.Request{Cluster: s}}
	a.namespace, a.Pod.Status = cluster.Get[*corev1.Namespace](s, "", pod.Namespace), corev1.PodStatus{}
	a.Pod.Spec.Tolerations = append(make([]corev1.Toleration, 0, len(pod.Spec.Tolerations)+len(outages)), pod.Spec.Tolerations...)
	if slices.ContainsFunc(pod.Spec.Volumes, mayHaveQuantity) {
		a.own()
	}
	return a
}

// mayHaveQuantity is true of the volumes that encoding a pod writes to, as a quantity keeps its text.
func mayHaveQuantity(v corev1.Volume) bool {
	return v.EmptyDir != nil && v.EmptyDir.SizeLimit != nil || v.DownwardAPI != nil || v.Projected != nil
}

// own must come before a step writes through any of the pod's pointers, maps or slices, other than its tolerations.
func (a *admission) own() {
	if a.shares {
		*a.Pod, a.shares = *a.Pod.DeepCopy(), false
	}
}

// Unaided returns a pod as it would be stored if nothing changed it that Berth cannot run, and
// the hooks that might. It returns nil if it is refused before them.
func Unaided(s *cluster.Snapshot, pod *corev1.Pod) (*corev1.Pod, []Hook) {
	a := begin(s, pod, nil)
	if !a.mutate() {
		return nil, nil
	}
	a.run(creating)
	return a.Pod, a.mutators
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
	if a.Injected == nil {
		a.Injected = make([]Injection, 0, 4) // as many as nearly every pod gets
	}
	a.Injected = append(a.Injected, Injection{Path: path, Value: value})
}

// Assume fills in, in place, what admission would have added to a pod that is
// said to exist already. Nothing is refused: it returns what it could not do.
func Assume(s *cluster.Snapshot, pod *corev1.Pod) (problems []error) {
	a := admission{s: s, Result: Result{Pod: pod}, namespace: cluster.Get[*corev1.Namespace](s, "", pod.Namespace)}
	for _, step := range append(slices.Clip(mutating), creating) {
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
	if namespace := a.namespace; namespace != nil && namespace.Status.Phase == corev1.NamespaceTerminating {
		return words.Errorf("unable to create new content in namespace %s because it is being terminated", words.Namespace(namespace.Name))
	}
	return nil
}
