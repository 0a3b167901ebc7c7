package workload

import (
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Memo keeps what is slow to work out about workloads, for simulations that meet the
// same objects. The zero value is ready to use, from any number of goroutines.
type Memo struct {
	objects sync.Map // a manifest.Object for the first byte of each record
	pods    sync.Map // a Pod for each likeness
}

// Object returns an object for reading, or nil. A nil Memo decodes it each time.
func (m *Memo) Object(s *cluster.Snapshot, key manifest.Key) manifest.Object {
	if key.Kind == "" {
		return nil
	}
	if m == nil || key.Kind == manifest.Pod { // a made pod's record is new each time
		return s.Object(key)
	}
	data := s.Record(key).Data
	if len(data) == 0 {
		return nil
	}
	object, known := m.objects.Load(&data[0])
	if !known {
		object, _ = m.objects.LoadOrStore(&data[0], s.Object(key))
	}
	return object.(manifest.Object)
}

// Above returns the controller that acts through another, or else that other.
func (m *Memo) Above(s *cluster.Snapshot, direct manifest.Key, hash string) manifest.Key {
	if !IsIntermediate(direct.Kind) {
		return direct
	}
	above, implied := impliedOwner(direct, hash)
	if object := m.Object(s, direct); object != nil && cluster.ControllerOf(object).Kind != "" {
		above = cluster.ControllerOf(object).In(direct.Namespace)
	} else if !implied {
		return direct
	}
	if TraitsOf(above.Kind).Through != direct.Kind || s.Record(above).Data == nil {
		return direct
	}
	return above
}

// Source names a pod's workload: its topmost controller in the inventory, or else the
// one that it names, or else itself.
func (m *Memo) Source(s *cluster.Snapshot, pod *cluster.Pod) manifest.Key {
	if pod.Controller.Kind == "" {
		return pod.Key()
	}
	if top, found := m.OperatorOf(s, pod.Owner(), pod.Labels); found {
		return top
	}
	return m.Above(s, pod.Owner(), pod.Labels[hashLabel])
}

// ManagerOf returns the controller whose Loop looks after a pod that has one, unless an
// operator above it is asked for something.
func (m *Memo) ManagerOf(s *cluster.Snapshot, pod *cluster.Shape) manifest.Key {
	return Manager(m.Above(s, pod.Owner(), pod.Labels[hashLabel]), pod.Owner())
}

// Manager returns the controller whose Loop looks after the pods of a workload's direct
// owner. That is not a CronJob, which leaves its Jobs to themselves.
func Manager(source, direct manifest.Key) manifest.Key {
	if TraitsOf(source.Kind).Rolls && strings.HasPrefix(direct.Name, source.Name+"-") {
		return source
	}
	return direct
}

type likeness struct {
	model *cluster.Shape
	owner manifest.Object
	asks  string // of a model that is copied, as its shape does not say where it may run
}

// like returns a pod for an owner that has or had a model. It is made from the owner's
// template or, if that is nil or of no use, from the model less its place and past.
func (m *Memo) like(s *cluster.Snapshot, model *cluster.Pod, owner manifest.Object) Pod {
	shape := model.Shape
	if owner != nil { // its loop gives each pod its own labels and claims
		shape = shape.Family()
	}
	like := likeness{model: shape.Original(), owner: owner}
	template, _ := manifest.Template(owner)
	if !usable(s, template) {
		like.asks = string(model.Asks())
	}
	if known, ok := m.pods.Load(like); ok {
		return known.(Pod)
	}
	var pod Pod
	if usable(s, template) {
		pod.Template = newPod(owner, model.Controller, addedLabels(model, template))
	} else {
		pod.Template, pod.Copy = Afresh(model.Object()), true
	}
	pod.remembered = ForSharing(pod.Template)
	m.pods.Store(like, pod)
	return pod
}

// ForSharing returns a pod that goroutines may then encode at once. The first encoding of a
// quantity writes its text into it.
func ForSharing(pod *corev1.Pod) *corev1.Pod {
	manifest.Encode(pod)
	return pod
}

// usable is false in an export without classes, where every pod that names one would be refused.
func usable(s *cluster.Snapshot, template *corev1.PodTemplateSpec) bool {
	return template != nil && (template.Spec.PriorityClassName == "" || s.Count("PriorityClass") > 0) &&
		(template.Spec.RuntimeClassName == nil || s.Count("RuntimeClass") > 0)
}

// addedLabels returns those that a pod has beyond its template's, such as an ordinal.
func addedLabels(pod *cluster.Pod, template *corev1.PodTemplateSpec) map[string]string {
	added := maps.Clone(pod.Labels)
	maps.DeleteFunc(added, func(key, _ string) bool { _, own := template.Labels[key]; return own })
	return added
}

// relabelled returns a pod with more labels, which are its own. It shares the rest of its template.
func relabelled(pod Pod, labels map[string]string) Pod {
	template := *pod.Template
	template.Labels = maps.Clone(template.Labels)
	for key, value := range labels {
		metav1.SetMetaDataLabel(&template.ObjectMeta, key, value)
	}
	if len(labels) > 0 {
		pod.Common = pod.Template
	}
	pod.Template = &template
	return pod
}

// Afresh copies a pod without what sets it apart from its replicas, so that
// their successors are decided as replicas too.
func Afresh(pod *corev1.Pod) *corev1.Pod {
	fresh := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels, OwnerReferences: pod.OwnerReferences},
		Spec:       pod.Spec,
		Status:     corev1.PodStatus{QOSClass: pod.Status.QOSClass},
	}
	spec := &fresh.Spec
	spec.NodeName, spec.Hostname = "", ""
	spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Volumes), func(v corev1.Volume) bool { return v.Projected != nil })
	spec.Containers, spec.InitContainers = slices.Clone(spec.Containers), slices.Clone(spec.InitContainers)
	for c := range manifest.Containers(spec) {
		c.VolumeMounts = slices.DeleteFunc(slices.Clone(c.VolumeMounts), func(m corev1.VolumeMount) bool { return len(m.BindMountOptions) == 0 })
	}
	return fresh
}
