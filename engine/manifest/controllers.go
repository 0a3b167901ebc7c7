package manifest

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podFields are the fields that Kubernetes' own controllers have in common.
type podFields struct {
	template *corev1.PodTemplateSpec
	path     string // of the template
	selector *metav1.LabelSelector
	replicas **int32 // nil if the kind has no such field
	claims   []corev1.PersistentVolumeClaim
}

const usualPath = "spec.template"

func deploymentPods(d *appsv1.Deployment) podFields {
	return podFields{template: &d.Spec.Template, path: usualPath, selector: d.Spec.Selector, replicas: &d.Spec.Replicas}
}

func replicaSetPods(set *appsv1.ReplicaSet) podFields {
	return podFields{template: &set.Spec.Template, path: usualPath, selector: set.Spec.Selector, replicas: &set.Spec.Replicas}
}

func statefulSetPods(set *appsv1.StatefulSet) podFields {
	return podFields{template: &set.Spec.Template, path: usualPath, selector: set.Spec.Selector, replicas: &set.Spec.Replicas, claims: set.Spec.VolumeClaimTemplates}
}

func daemonSetPods(set *appsv1.DaemonSet) podFields {
	return podFields{template: &set.Spec.Template, path: usualPath, selector: set.Spec.Selector}
}

func replicationControllerPods(rc *corev1.ReplicationController) podFields {
	return podFields{template: rc.Spec.Template, path: usualPath, selector: &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}, replicas: &rc.Spec.Replicas}
}

func jobPods(job *batchv1.Job) podFields {
	return podFields{template: &job.Spec.Template, path: usualPath, selector: job.Spec.Selector}
}

func cronJobPods(cron *batchv1.CronJob) podFields {
	return podFields{template: &cron.Spec.JobTemplate.Spec.Template, path: "spec.jobTemplate.spec.template"}
}

func podFieldsOf(object Object) podFields {
	if pods := rowOf(object).pods; pods != nil {
		return pods(object)
	}
	return podFields{}
}

// Template returns a controller's pod template and its path in the manifest, or
// nil if the object makes no pods.
func Template(object Object) (template *corev1.PodTemplateSpec, path string) {
	fields := podFieldsOf(object)
	return fields.template, fields.path
}

// Selector returns the selector by which a controller finds its pods, or nil.
func Selector(object Object) *metav1.LabelSelector { return podFieldsOf(object).selector }

// Replicas returns a controller's spec.replicas, which the caller may change, or nil.
func Replicas(object Object) *int32 {
	if field := podFieldsOf(object).replicas; field != nil {
		return *field
	}
	return nil
}

func defaultReplicationController(rc *corev1.ReplicationController) {
	if len(rc.Spec.Selector) == 0 && rc.Spec.Template != nil {
		rc.Spec.Selector = maps.Clone(rc.Spec.Template.Labels)
	}
}

func defaultJob(job *batchv1.Job) {
	if job.Spec.Parallelism == nil {
		orNew(&job.Spec.Completions, 1)
	}
	orNew(&job.Spec.Parallelism, 1)
}

// unstatedReplicas marks a controller whose one replica is only the default.
const unstatedReplicas = "berth/unstated-replicas"

func defaultReplicas(object Object) {
	if field := podFieldsOf(object).replicas; field != nil && *field == nil {
		*field = new(int32(1))
		annotate(object, unstatedReplicas, "")
	}
}

func annotate(object metav1.Object, key, value string) {
	meta := metav1.ObjectMeta{Annotations: object.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&meta, key, value)
	object.SetAnnotations(meta.Annotations)
}

// Over returns an object as applying it over a live one, which may be nil, leaves
// it: a controller that leaves its replicas to an autoscaler keeps the live number.
//
// Deprecated: only Berth's own packages need this.
func Over(object, live Object) Object {
	if _, unstated := object.GetAnnotations()[unstatedReplicas]; !unstated || Replicas(object) == nil {
		return object
	}
	object = object.DeepCopyObject().(Object)
	delete(object.GetAnnotations(), unstatedReplicas)
	if replicas := Replicas(live); replicas != nil {
		*Replicas(object) = *replicas
	}
	return object
}

func trimStatefulSet(set *appsv1.StatefulSet) {
	set.Status = appsv1.StatefulSetStatus{CurrentRevision: set.Status.CurrentRevision, UpdateRevision: set.Status.UpdateRevision}
}

func trimJob(job *batchv1.Job) {
	status := batchv1.JobStatus{
		Succeeded: job.Status.Succeeded, Failed: job.Status.Failed, CompletedIndexes: job.Status.CompletedIndexes, FailedIndexes: job.Status.FailedIndexes,
	}
	for _, c := range job.Status.Conditions {
		if c.Type != batchv1.JobSuspended {
			status.Conditions = append(status.Conditions, batchv1.JobCondition{Type: c.Type, Status: c.Status})
		}
	}
	job.Status = status
}
