package audit

import (
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// subject is a workload: a topmost controller with its pods, or a pod that has none.
type subject struct {
	key manifest.Key
	// object is the controller or, if the snapshot lacks it, the first of its pods.
	object manifest.Object
	// members are its live pods, pending ones too.
	members []*cluster.Pod
	// pod is one that it would make, as admission would leave it.
	pod *corev1.Pod
	// budgets select its pods, of which it wants so many.
	budgets []*cluster.Budget
	wanted  int
	// homeless of those can never run.
	homeless int
	// poolLabels are the labels that it requires and whose key it tolerates as a taint.
	poolLabels []label
}

// gather finds the workloads. It decodes no pod.
func (a *auditor) gather() {
	owners := map[manifest.Key]*subject{} // by the key of any controller in its chain
	subjectAt := func(key manifest.Key) *subject {
		if owners[key] == nil {
			owners[key] = &subject{key: key}
			a.workloads = append(a.workloads, owners[key])
		}
		return owners[key]
	}
	for _, kind := range workload.KindsIn(a.s) {
		for record := range a.s.Records(kind, "") {
			object := a.s.Object(record.Key)
			top := workload.Owner(a.s, object)
			if ptr.Deref(manifest.Replicas(top), 1) == 0 && workload.IsIntermediate(manifest.KindOf(top)) && metav1.GetControllerOfNoCopy(top) != nil {
				continue // the history of a controller that the snapshot lacks
			}
			w := subjectAt(manifest.KeyOf(top))
			w.object, owners[record.Key] = top, w
			a.submitAs(record.Key, w.key)
		}
	}
	var memo workload.Memo
	for _, pod := range a.s.Pods() {
		a.noteTermKeys(pod)
		if pod.Finished || pod.Terminating {
			continue
		}
		key := pod.Controller.In(pod.Namespace)
		operator, operated := memo.OperatorOf(a.s, key, pod.Labels)
		switch owner, implied := workload.ImpliedOwner(pod.Shape); {
		case operated:
			key = operator
		case key.Kind == "" || key.Kind == manifest.Node:
			key = pod.Key()
		case implied && owners[key] == nil && owners[owner] != nil:
			key = owner
		}
		w := subjectAt(key)
		w.members = append(w.members, pod)
		a.submitAs(pod.Key(), w.key)
	}
	slices.SortFunc(a.workloads, func(v, w *subject) int { return compareKeys(v.key, w.key) })
}

// submitAs brings a workload into scope if a part of it was submitted.
func (a *auditor) submitAs(part, whole manifest.Key) {
	if _, known := a.Submitted[whole]; known {
		return
	}
	if at, submitted := a.Submitted[part]; submitted {
		a.Submitted[whole] = at
	}
}

// candidate is a workload while it is being judged. It belongs to one goroutine.
type candidate struct {
	*auditor
	*subject
	selection
	shape *cluster.Shape
	// at turns a path in the pod into one in the object.
	at func(string) string
	// running are the members that are on nodes, and are not about to be replaced.
	running []*cluster.Pod
	cohorts []cohort // nil until a rule about drift asks
	plans   []*rules.Plan
}

func (a *auditor) prepare(w *subject) *candidate {
	if w.object == nil {
		w.object = a.s.Object(w.members[0].Key())
	}
	template := workload.TemplateOf(a.s, w.object, nil)
	w.pod = template.Sample()
	if !admit.Admitted(w.pod) {
		admit.Assume(a.s, w.pod) // a class that is missing is for Schedule to report
	}
	c := &candidate{auditor: a, subject: w, shape: a.s.ShapeOf(w.pod), at: template.Locate}
	for _, pod := range w.members {
		if _, exists := a.s.NodeOf(pod); exists && !a.Submitted[w.key].Replaces {
			c.running = append(c.running, pod)
		}
	}
	c.selection = c.selectNodes()
	w.poolLabels, w.budgets, w.wanted = c.findPoolLabels(), a.s.BudgetsSelecting(c.shape), c.replicas()
	if len(w.budgets) > 0 {
		w.homeless = c.beyondItsDomains()
	}
	return c
}

// static reports whether a kubelet runs the pod from a file, with no scheduler or admission.
func (w *subject) static() bool {
	_, mirror := w.pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// perNode reports whether the workload belongs on whichever node it is given.
func (w *subject) perNode() bool { return workload.TraitsOf(w.key.Kind).PerNode || w.static() }

// unscheduled reports whether its pods name their own node.
func (w *subject) unscheduled() bool {
	return w.static() || manifest.KindOf(w.object) != manifest.Pod && w.pod.Spec.NodeName != ""
}

// isSystem reports whether Kubernetes keeps a namespace for itself.
func isSystem(namespace string) bool {
	return namespace == metav1.NamespaceSystem || namespace == metav1.NamespacePublic || namespace == corev1.NamespaceNodeLease
}

var (
	platformNamespace = regexp.MustCompile(`^(openshift(-.*)?|gke-.*|gmp-.*|aks-.*|amazon-.*|(calico|tigera|cattle|gatekeeper)-(system|operator))$`)
	platformRole      = regexp.MustCompile(`^(system:|eks:|kubeadm:|aks-|gke-|gce:)`)
	platformLabels    = []string{"addonmanager.kubernetes.io/mode", "eks.amazonaws.com/component", "kubernetes.azure.com/managedby", "kubernetes.io/cluster-service"}
)

// platformOwns reports whether Kubernetes or its provider keeps an object, so that its user cannot well change it.
func (a *auditor) platformOwns(key manifest.Key, object manifest.Object) bool {
	namespace := key.Namespace
	if key.Kind == "Namespace" {
		namespace = key.Name
	}
	if isSystem(namespace) || platformNamespace.MatchString(namespace) || key.Kind == "ClusterRoleBinding" && platformRole.MatchString(key.Name) {
		return true
	}
	return object != nil && key.Kind != manifest.Node && slices.ContainsFunc(platformLabels, func(label string) bool { return object.GetLabels()[label] != "" })
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
