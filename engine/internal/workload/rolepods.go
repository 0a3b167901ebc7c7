package workload

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// mould makes the pods of a role.
type mould struct {
	Pod
	// claims are the templates of those that each pod gets.
	claims []corev1.PersistentVolumeClaim
}

// Sample implements Template.
func (r *role) Sample() *corev1.Pod { return r.mould().Template }

func (r *role) mould() mould {
	c := r.of
	labels := maps.Clone(r.labels)
	if c.row.Label != "" {
		labels[c.row.Label] = c.object.GetName()
	}
	model := r.model()
	if key := c.row.RevisionLabel; key != "" {
		labels[key] = r.digest()[:10]
		if model != nil && !r.changed() && model.Labels[key] != "" {
			labels[key] = model.Labels[key]
		}
	}
	written := podFrom(&r.written, c.object.GetNamespace(), refTo(c.object), labels)
	if r.Template != "" || model == nil || isRefused(c.s, written) {
		return mould{Pod{Template: written}, r.claims}
	}
	return r.modelledOn(model, written)
}

// isRefused reports whether admission has something against the parts of a pod that its
// object gives. A copy of a live pod would not be asked.
func isRefused(s *cluster.Snapshot, written *corev1.Pod) bool {
	refusal := admit.Pod(s, written).Refusal
	return refusal != nil && (refusal.By == "LimitRanger" || refusal.By == "Priority")
}

// model returns the role's newest live pod, or nil.
func (r *role) model() (newest *cluster.Pod) {
	s := r.of.s.Observed()
	for _, owner := range Owners(s, manifest.KeyOf(r.of.object)) {
		for _, pod := range s.PodsOf(owner) {
			if pod.Real() && r.of.roleOf(pod.Labels).name == r.name && (newest == nil || pod.Node != "" && pod.Started >= newest.Started) {
				newest = pod
			}
		}
	}
	return newest
}

// live returns the role as the cluster has it, or nil.
func (r *role) live() *role {
	s := r.of.s.Observed()
	if object, stored := s.Object(manifest.KeyOf(r.of.object)).(*manifest.Custom); stored {
		return customIn(s, object).named(r.name)
	}
	return nil
}

func (r *role) changed() bool {
	live := r.live()
	return live != nil && live.digest() != r.digest()
}

// modelledOn copies a live pod, but for the parts that the object has changed.
func (r *role) modelledOn(model *cluster.Pod, written *corev1.Pod) (m mould) {
	pod := Afresh(model.Object().DeepCopy())
	pod.OwnerReferences = written.OwnerReferences
	was := &corev1.PodSpec{Containers: []corev1.Container{{Image: unknownImage}}, SchedulerName: corev1.DefaultSchedulerName}
	if live := r.live(); live != nil {
		was = &podFrom(&live.written, "", cluster.ControllerRef{}, nil).Spec
	}
	for _, field := range []string{"image", "resources", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName", "schedulerName"} {
		if is := r.part(&written.Spec, field).Elem(); !reflect.DeepEqual(asTree(r.part(was, field).Elem().Interface()), asTree(is.Interface())) {
			r.part(&pod.Spec, field).Elem().Set(is)
		}
	}
	pod.Spec.Containers = withContainers(pod.Spec.Containers, written.Spec.Containers[1:])
	if pod.Spec.PriorityClassName != model.PriorityClass {
		pod.Spec.Priority, pod.Spec.PreemptionPolicy = nil, nil
		admit.Assume(r.of.s, pod) // isRefused has seen to its class
	}
	for _, volume := range ownVolumes(model) {
		if claim := cluster.Get[*corev1.PersistentVolumeClaim](r.of.s, model.Namespace, volume.PersistentVolumeClaim.ClaimName); claim != nil {
			spec := *claim.Spec.DeepCopy()
			spec.VolumeName = ""
			m.claims = append(m.claims, corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: volume.Name}, Spec: spec})
		}
	}
	m.Pod = Pod{Template: pod, Copy: true}
	return m
}

// ownVolumes returns those whose claims are named after the pod.
func ownVolumes(pod *cluster.Pod) []corev1.Volume {
	if len(pod.Claims) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(pod.Object().Spec.Volumes), func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim == nil || !strings.Contains(v.PersistentVolumeClaim.ClaimName, pod.Name())
	})
}

// make returns a pod with claims of its own, or with those of a predecessor if that is not nil.
func (m *mould) make(name string, predecessor *cluster.Pod) Pod {
	pod := m.Pod
	pod.Name = name
	var inherited []corev1.Volume
	if predecessor != nil {
		inherited = ownVolumes(predecessor)
	}
	if len(m.claims)+len(inherited) == 0 {
		return pod
	}
	pod = relabelled(pod, nil)
	spec := &pod.Template.Spec
	spec.Volumes = slices.Clone(spec.Volumes)
	if len(inherited) == 0 {
		addClaims(&pod, m.claims)
	}
	for _, volume := range inherited {
		spec.Volumes = append(slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }), volume)
	}
	return pod
}
