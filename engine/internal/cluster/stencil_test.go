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

func claimed(pod *corev1.Pod, claims ...string) {
	for i, claim := range claims {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: fmt.Sprint("data-", i), VolumeSource: source})
	}
}

// ordinal makes a replica a StatefulSet's.
func ordinal(pod *corev1.Pod) {
	pod.Labels["statefulset.kubernetes.io/pod-name"], pod.Labels["apps.kubernetes.io/pod-index"] = pod.Name, pod.Spec.Hostname
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}})
	claimed(pod, "data-"+pod.Name, "logs-"+pod.Name)
}

func TestStencilCopiesPodsWithLabelsAndClaimsOfTheirOwn(t *testing.T) {
	for name, c := range map[string]struct {
		both, second func(*corev1.Pod)
		copied       bool
	}{
		"a StatefulSet's":      {ordinal, func(*corev1.Pod) {}, true},
		"one label fewer":      {ordinal, func(p *corev1.Pod) { delete(p.Labels, "apps.kubernetes.io/pod-index") }, false},
		"one claim more":       {ordinal, func(p *corev1.Pod) { claimed(p, "extra") }, false},
		"another common label": {ordinal, func(p *corev1.Pod) { p.Labels["app"] = "web" }, false},
		"a shared claim":       {func(p *corev1.Pod) { claimed(p, "shared") }, func(*corev1.Pod) {}, true},
		"only claims differ":   {func(p *corev1.Pod) { claimed(p, p.Name) }, func(*corev1.Pod) {}, false},
	} {
		t.Run(name, func(t *testing.T) {
			model, next := replica(1), replica(200)
			c.both(model)
			c.both(next)
			c.second(next)
			checkStencil(t, model, next, c.copied)
		})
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
			next := replica(200)
			c.change(next)
			checkStencil(t, replica(1), next, c.copied)
		})
	}
}

func checkStencil(t *testing.T, model, next *corev1.Pod, wanted bool) {
	t.Helper()
	var (
		s       Snapshot
		stencil Stencil
	)
	if _, copied := stencil.Copy(manifest.Encode(model)); copied {
		t.Fatal("the first pod was copied from nothing")
	}
	stencil.Trace(s.Prepare(model, manifest.Encode(model)))

	got, copied := stencil.Copy(manifest.Encode(next))
	if copied != wanted {
		t.Fatalf("copied: %v, want %v", copied, wanted)
	}
	if want := s.Prepare(next, manifest.Encode(next)); copied && !reflect.DeepEqual(got, want) {
		t.Errorf("the copy is %+v, but decoding gives %+v", got.pod.Shape, want.pod.Shape)
	}
}
