// Package templates tells one pod template from another.
package templates

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// RestartedAt is the annotation by which `kubectl rollout restart` changes a template.
const RestartedAt = "kubectl.kubernetes.io/restartedAt"

// RevisionAnnotation stands, on a ControllerRevision, for the template that it held.
const RevisionAnnotation = "berth/template"

// Digest identifies a template. It leaves out what Kubernetes and kubectl add to
// a live one, which applying the original manifest again would not take away.
func Digest(template *corev1.PodTemplateSpec) string {
	pod := corev1.Pod{Spec: template.Spec}
	pod.Labels, pod.Annotations = maps.Clone(template.Labels), maps.Clone(template.Annotations)
	delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	delete(pod.Annotations, RestartedAt)
	data, _ := pod.Marshal() // it fails only on managedFields
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:5])
}

// Revision is the value of RevisionAnnotation for a template that is applied over a live one.
func Revision(template, live *corev1.PodTemplateSpec) string {
	return Digest(template) + live.Annotations[RestartedAt]
}
