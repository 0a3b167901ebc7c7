package cluster

import (
	"fmt"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berthproject/berth/engine/manifest"
)

// replica returns a pod with everything that sets real replicas apart.
func replica(i int) *corev1.Pod {
	id := fmt.Sprint(i)
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: "api-" + id, UID: types.UID(id), CreationTimestamp: metav1.Unix(int64(i), 0),
			Labels: map[string]string{"app": "api"}, Annotations: map[string]string{"ip": id},
		},
		Spec: corev1.PodSpec{
			NodeName: "node-" + id, Hostname: id,
			Affinity:   &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: make([]corev1.PreferredSchedulingTerm, i%3)}},
			Volumes:    []corev1.Volume{{Name: "token-" + id, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}}},
			Containers: []corev1.Container{{Name: "main", VolumeMounts: []corev1.VolumeMount{{Name: "token-" + id}}}},
		},
		Status: corev1.PodStatus{StartTime: new(metav1.Unix(int64(1000+i), 0))},
	}
}

func TestStencilCopiesReplicasAndNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*corev1.Pod)
		copied bool
	}{
		"a replica":      {func(*corev1.Pod) {}, true},
		"not started":    {func(p *corev1.Pod) { p.Status.StartTime = nil }, true},
		"pending":        {func(p *corev1.Pod) { p.Spec.NodeName = "" }, false},
		"namespace":      {func(p *corev1.Pod) { p.Namespace = "other" }, false},
		"label":          {func(p *corev1.Pod) { p.Labels["app"] = "web" }, false},
		"terminating":    {func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Unix(5, 0)) }, false},
		"finished":       {func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }, false},
		"priority":       {func(p *corev1.Pod) { p.Spec.Priority = new(int32(1)) }, false},
		"pod affinity":   {func(p *corev1.Pod) { p.Spec.Affinity.PodAffinity = &corev1.PodAffinity{} }, false},
		"init container": {func(p *corev1.Pod) { p.Spec.InitContainers = p.Spec.Containers }, false},
		"host port":      {func(p *corev1.Pod) { p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} }, false},
		"request": {func(p *corev1.Pod) {
			p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("1")}
		}, false},
		"ephemeral volume": {func(p *corev1.Pod) {
			p.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var (
				s       Snapshot
				stencil Stencil
			)
			model, next := replica(1), replica(200)
			c.change(next)
			if _, copied := stencil.Copy(manifest.Encode(model)); copied {
				t.Fatal("the first pod was copied from nothing")
			}
			stencil.Trace(s.Prepare(model, manifest.Encode(model)))

			got, copied := stencil.Copy(manifest.Encode(next))
			if copied != c.copied {
				t.Fatalf("copied: %v, want %v", copied, c.copied)
			}
			if want := s.Prepare(next, manifest.Encode(next)); copied && !reflect.DeepEqual(got, want) {
				t.Errorf("the copy is %+v, but decoding gives %+v", got.pod, want.pod)
			}
		})
	}
}
