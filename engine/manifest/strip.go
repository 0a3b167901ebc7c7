package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/berthproject/berth/engine/internal/templates"
)

// omittedDigest is the annotation, on a pod template, that stands in for its
// containers' env, commands, args and probe headers, so that a change to those
// is still a change to the template.
const omittedDigest = "berth/omitted-digest"

// strip removes what may hold a secret, and what changes all the time without
// changing any answer: an object that differs only there makes no revision.
func strip(object Object) {
	object.SetManagedFields(nil)
	object.SetResourceVersion("")
	editAnnotations(object, deleteCopies)
	if template, _ := Template(object); template != nil {
		stripTemplate(template)
	}
	rowOf(object).strip(object)
}

// editAnnotations puts the result back, since a Custom hands out a copy.
func editAnnotations(object Object, edit func(map[string]string)) {
	annotations := object.GetAnnotations()
	edit(annotations)
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
}

// deleteCopies removes the annotations in which deployment tools keep the whole
// manifest, or the command line that changed it.
func deleteCopies[V any](annotations map[string]V) {
	for _, key := range [...]string{
		corev1.LastAppliedConfigAnnotation, "kubernetes.io/change-cause",
		"kapp.k14s.io/original", "objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied",
	} {
		delete(annotations, key)
	}
}

func stripTemplate(template *corev1.PodTemplateSpec) {
	deleteCopies(template.Annotations)
	if omitted := stripContainers(&template.Spec); len(omitted) > 0 {
		annotate(template, omittedDigest, digestOf(omitted))
	}
}

func digestOf(omitted map[string]any) string {
	data, _ := json.Marshal(omitted) // strings and API types always encode
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:8])
}

func stripPod(pod *corev1.Pod) {
	stripContainers(&pod.Spec)
	pod.Spec.EphemeralContainers = nil
	stripPodStatus(&pod.Status)
}

// stripRevision keeps only enough to know the revision's template again. Operators put
// whole objects of their own in it.
func stripRevision(revision *appsv1.ControllerRevision) {
	data := revision.Data.Raw
	revision.Data = runtime.RawExtension{}
	var patch map[string]any
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &patch) != nil {
		return
	}
	tree, found, _ := unstructured.NestedFieldNoCopy(patch, "spec", "template")
	if template, err := Convert[corev1.PodTemplateSpec](tree); found && err == nil {
		defaultPodSpec(&template.Spec)
		stripTemplate(&template)
		annotate(revision, templates.RevisionAnnotation, templates.Revision(&template, &template))
	}
}

// stripAutoscaler keeps the bounds. What lies between them is up to the load.
func stripAutoscaler(a *autoscalingv2.HorizontalPodAutoscaler) {
	a.Spec.Metrics, a.Spec.Behavior, a.Status = nil, nil, autoscalingv2.HorizontalPodAutoscalerStatus{}
}

func stripServiceAccount(account *corev1.ServiceAccount) {
	account.Secrets, account.ImagePullSecrets = nil, nil
}

func stripNode(node *corev1.Node) {
	for i := range node.Status.Conditions {
		node.Status.Conditions[i].LastHeartbeatTime = metav1.Time{}
	}
}

// stripContainers returns what it removed, by container and field.
func stripContainers(spec *corev1.PodSpec) map[string]any {
	omitted := map[string]any{}
	for c := range Containers(spec) {
		if len(c.Env)+len(c.Command)+len(c.Args) > 0 {
			omitted[c.Name] = corev1.Container{Env: c.Env, Command: c.Command, Args: c.Args}
		}
		c.Env, c.Command, c.Args = nil, nil, nil

		// Probes and hooks log in to things, too.
		stripAction := func(field string, exec *corev1.ExecAction, get *corev1.HTTPGetAction) {
			if exec != nil && len(exec.Command) > 0 {
				omitted[c.Name+"/"+field], exec.Command = exec.Command, nil
			}
			if get != nil && len(get.HTTPHeaders) > 0 {
				omitted[c.Name+"/"+field], get.HTTPHeaders = get.HTTPHeaders, nil
			}
		}
		for i, probe := range [...]*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
			if probe != nil {
				stripAction("probe"+strconv.Itoa(i), probe.Exec, probe.HTTPGet)
			}
		}
		if c.Lifecycle == nil {
			continue
		}
		for i, hook := range [...]*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if hook != nil {
				stripAction("hook"+strconv.Itoa(i), hook.Exec, hook.HTTPGet)
			}
		}
	}
	return omitted
}

func stripPodStatus(status *corev1.PodStatus) {
	var conditions []corev1.PodCondition
	for _, c := range status.Conditions {
		switch c.Type {
		case corev1.PodReady, corev1.PodResizePending, corev1.DisruptionTarget:
			conditions = append(conditions, corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		}
	}
	*status = corev1.PodStatus{
		Phase:                 status.Phase,
		Conditions:            conditions,
		NominatedNodeName:     status.NominatedNodeName,
		StartTime:             status.StartTime,
		QOSClass:              status.QOSClass,
		AllocatedResources:    status.AllocatedResources,
		Resources:             status.Resources,
		InitContainerStatuses: resourcesOnly(status.InitContainerStatuses),
		ContainerStatuses:     resourcesOnly(status.ContainerStatuses),
		ResourceClaimStatuses: status.ResourceClaimStatuses,
	}
}

// resourcesOnly keeps what a resize in progress is judged by.
func resourcesOnly(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, s := range statuses {
		statuses[i] = corev1.ContainerStatus{Name: s.Name, AllocatedResources: s.AllocatedResources, Resources: s.Resources}
	}
	return slices.DeleteFunc(statuses, func(s corev1.ContainerStatus) bool {
		return s.AllocatedResources == nil && s.Resources == nil
	})
}

// Containers yields a pod's init containers and then its others.
//
// Deprecated: only Berth's own packages need this.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}
