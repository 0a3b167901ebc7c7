package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Successors makes the pods that controllers would create for lost ones. The zero
// value is ready to use.
type Successors struct {
	known map[*cluster.Shape]Pod
}

// Of returns a pod's successor, under its name. It is made from its controller's
// template or, if the inventory lacks that, from the pod less its place and past.
func (ss *Successors) Of(s *cluster.Snapshot, old *cluster.Pod, object *corev1.Pod) Pod {
	pod, known := ss.known[old.Shape]
	if !known || pod.Claims != nil { // claims are named after their pod
		pod = Pod{Name: old.Name(), Source: SourceOf(s, object)}
		fromTemplate(s, old, &pod)
		if ss.known == nil {
			ss.known = map[*cluster.Shape]Pod{}
		}
		ss.known[old.Shape] = pod
	}
	if pod.Name = old.Name(); pod.Template == nil {
		pod.Template, pod.Copy = afresh(object), true
	}
	return pod
}

// SourceOf names a pod's workload: its topmost controller in the inventory, or else
// the one that it names, or else itself.
func SourceOf(s *cluster.Snapshot, pod *corev1.Pod) manifest.Key {
	key := manifest.KeyOf(Owner(s, pod))
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil && key.Kind == manifest.Pod {
		key.Kind, key.Name = manifest.Kind(ref.Kind), ref.Name
	}
	return key
}

func fromTemplate(s *cluster.Snapshot, old *cluster.Pod, pod *Pod) {
	owner := s.Object(manifest.Key{Kind: manifest.Kind(old.Controller.Kind), Namespace: old.Namespace, Name: old.Controller.Name})
	template, _ := manifest.Template(owner)
	// An export without classes would have every pod that names one refused.
	if template == nil || template.Spec.PriorityClassName != "" && s.Count("PriorityClass") == 0 ||
		template.Spec.RuntimeClassName != nil && s.Count("RuntimeClass") == 0 {
		return
	}
	added := maps.Clone(old.Labels) // by the controller, such as an ordinal
	maps.DeleteFunc(added, func(key, _ string) bool { _, own := template.Labels[key]; return own })
	pod.Template = (&controller{object: owner}).newPod(old.Controller, added)
	if set, ok := owner.(*appsv1.StatefulSet); ok {
		addClaims(pod, set.Spec.VolumeClaimTemplates)
	}
}

// afresh copies a pod without what sets it apart from its replicas, so that
// their successors are decided as replicas too.
func afresh(pod *corev1.Pod) *corev1.Pod {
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

// Members returns by name the live pods of a controller, on nodes or pending.
func Members(s *cluster.Snapshot, object manifest.Object) (pods []*cluster.Pod) {
	key := manifest.KeyOf(object)
	owned := map[*cluster.Shape]bool{}
	for _, shape := range s.ShapesIn(key.Namespace) {
		if shape.Finished || shape.Terminating || !belongsTo(s, shape, key) {
			continue
		}
		owned[shape] = true
		for n := range s.Seats(shape) {
			for _, pod := range s.Node(n).Pods {
				if pod.Shape == shape {
					pods = append(pods, pod)
				}
			}
		}
	}
	for _, pod := range s.Pending(key.Namespace) {
		if owned[pod.Shape] {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(a.Path, b.Path) })
	return pods
}

func belongsTo(s *cluster.Snapshot, shape *cluster.Shape, key manifest.Key) bool {
	direct := manifest.Key{Kind: manifest.Kind(shape.Controller.Kind), Namespace: shape.Namespace, Name: shape.Controller.Name}
	if direct == key {
		return true
	}
	if !strings.HasPrefix(direct.Name, key.Name+"-") || key.Kind != "Deployment" && key.Kind != "CronJob" {
		return false
	}
	if parent := s.Object(direct); parent != nil {
		if ref := metav1.GetControllerOfNoCopy(parent); ref != nil {
			return ref.Kind == string(key.Kind) && ref.Name == key.Name
		}
	}
	return direct.Kind == "ReplicaSet" && direct.Name == key.Name+"-"+shape.Labels[hashLabel]
}

// Supply puts a pod's controller in the fork, takes out its pending pods, and
// returns a function that makes one more replica each time that it is called.
func Supply(fork *cluster.Fork, subject Subject) (next func() Pod, err error) {
	s, key := fork.View(), manifest.KeyOf(subject.Object)
	if key.Kind == "DaemonSet" {
		return nil, fmt.Errorf("%s has one pod on each node, not a number of replicas", key)
	}
	for _, pod := range Members(s, subject.Object) {
		if pod.Node == "" {
			fork.DeletePod(pod.Path)
		}
	}
	e := &expander{fork: fork, s: s, names: map[string]bool{}, replacing: true, replicas: new(int32(1))}
	var build func(name string, i int) Pod
	first := 0
	switch o := subject.Object.(type) {
	case *corev1.Pod:
		template := o
		if subject.Stored || o.Status.QOSClass != "" {
			template = afresh(o)
		}
		build = func(name string, _ int) Pod { return Pod{Name: name, Template: template, Copy: true} }
	case *appsv1.StatefulSet:
		c := &controller{expander: e, object: o, before: s.Object(key)}
		fork.PutObject(o)
		revision := c.revision(o)
		if o.Spec.Ordinals != nil {
			first = int(o.Spec.Ordinals.Start)
		}
		build = func(_ string, ordinal int) Pod { return c.statefulPod(o, ordinal, revision) }
	default:
		pods, err := e.expand(subject)
		if err != nil {
			return nil, err
		}
		build = func(name string, _ int) Pod { return Pod{Name: name, Template: pods[0].Template} }
	}
	i := first - 1
	return func() Pod {
		for {
			i++
			if name := key.Name + "-" + strconv.Itoa(i); s.Pod(key.Namespace+"/"+name) == nil {
				pod := build(name, i)
				pod.Source = key
				return pod
			}
		}
	}, nil
}
