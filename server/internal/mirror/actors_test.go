package mirror

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestADeletionIsCreditedOnlyToWhoeverDeletesWhatItMarks(t *testing.T) {
	mark := metav1.NewFieldsV1(`{"f:status":{"f:conditions":{"k:{\"type\":\"DisruptionTarget\"}":{}}}}`)
	for manager, want := range map[string]string{"kube-scheduler": "kube-scheduler", "kubelet": ""} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: manager, FieldsV1: mark}}}}
		if got := (actors{}).deleted(pod); got != want {
			t.Errorf("a pod that %s marked was deleted by %q, want %q", manager, got, want)
		}
	}
}
