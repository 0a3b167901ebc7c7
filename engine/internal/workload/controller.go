package workload

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/manifest"
)

// controller is the expansion of one controller.
type controller struct {
	*expander
	object manifest.Object
	before manifest.Object // its version in the inventory, or nil
	edited bool
}

// digest identifies a template. It leaves out what Kubernetes and kubectl add to
// a live one, which applying the original manifest again would not take away.
func digest(object manifest.Object) string {
	template, _ := manifest.Template(object)
	pod := corev1.Pod{Spec: template.Spec}
	pod.Labels, pod.Annotations = maps.Clone(template.Labels), maps.Clone(template.Annotations)
	delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	delete(pod.Annotations, "kubectl.kubernetes.io/restartedAt")
	sum := sha256.Sum256(manifest.Encode(&pod).Data)
	return hex.EncodeToString(sum[:5])
}

// changed reports whether the template differs from that of the inventory's pods.
func (c *controller) changed() bool {
	return c.edited || c.before != nil && digest(c.before) != digest(c.object)
}

// wanted returns the number of replicas asked for.
func (c *controller) wanted(own int32) int {
	if c.replicas != nil {
		return int(*c.replicas)
	}
	return int(own)
}

// roomForCopies accounts for pods that each need their own copy of the template.
func (c *controller) roomForCopies(count int) error {
	template, _ := manifest.Template(c.object)
	size := template.Size()
	if set, ok := c.object.(*appsv1.StatefulSet); ok {
		size = set.Spec.Size() // with its claims
	}
	c.copied += count * size
	return limit.CheckSize(c.copied, limit.CopyBytes, "the size of the pods of StatefulSets and indexed Jobs")
}

// newPod makes a pod from the template, for an owner and with more labels.
func (c *controller) newPod(owner cluster.Controller, labels map[string]string) *corev1.Pod {
	template, _ := manifest.Template(c.object)
	template = template.DeepCopy()
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace:       c.object.GetNamespace(),
		Labels:          template.Labels,
		Annotations:     template.Annotations,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, Controller: new(true)}},
	}}
	for key, value := range labels {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value)
	}
	manifest.Normalize(pod)
	return pod
}

func (c *controller) asOwner(apiVersion string) cluster.Controller {
	return cluster.Controller{APIVersion: apiVersion, Kind: string(manifest.KindOf(c.object)), Name: c.object.GetName()}
}

// members is the live pods that a controller has.
type members struct {
	shapes  []*cluster.Shape
	running int
	pending []*cluster.Pod
}

func (c *controller) members(owns func(*cluster.Shape) bool) (m members) {
	live := func(shape *cluster.Shape) bool {
		return !shape.Finished && !shape.Terminating && shape.Hold == nil && owns(shape)
	}
	for _, shape := range c.s.ShapesIn(c.object.GetNamespace()) {
		if live(shape) {
			m.shapes = append(m.shapes, shape)
			m.running += int(c.s.Replicas(shape))
		}
	}
	for path, pod := range c.s.Pending(c.object.GetNamespace()) {
		if live(pod.Shape) && !c.names[path] {
			m.pending = append(m.pending, pod)
		}
	}
	m.running -= len(m.pending)
	return m
}

// resume returns a pending pod, to be decided as it is stored.
func (c *controller) resume(pending *cluster.Pod) Pod {
	return c.named(pending.Name(), c.s.Object(pending.Key()).(*corev1.Pod))
}

// fill returns the pods that bring a controller up to a number of replicas. Its
// pending pods come first, unless a changed template replaces them.
func (c *controller) fill(wanted int, m members, changed bool, template *corev1.Pod) ([]Pod, error) {
	if c.replacing {
		return c.invent(c.object.GetName(), template, 1)
	}
	c.noteRunning(m.running, wanted, changed)
	var pods []Pod
	var spare []*cluster.Pod
	for _, pending := range m.pending {
		switch {
		case changed:
			c.fork.DeletePod(pending.Path)
		case m.running+len(pods) < wanted:
			pods = append(pods, c.resume(pending))
		default:
			spare = append(spare, pending)
		}
	}
	if len(spare) > 0 { // as when a rollout has stalled
		c.note(c.object, "also has %d pending beyond the replicas wanted: ask about pod/%s to see why", len(spare), spare[0].Name())
	}
	invented, err := c.invent(c.object.GetName(), template, wanted-m.running-len(pods))
	return append(pods, invented...), err
}

func (c *controller) noteRunning(running, wanted int, changed bool) {
	switch {
	case running == 0 && wanted == 0:
		c.note(c.object, "wants no pods")
	case running >= wanted:
		c.note(c.object, "has %d on nodes and wants %d: none to place", running, wanted)
	case running > 0:
		c.note(c.object, "has %d on nodes and wants %d: placing the other %d", running, wanted, wanted-running)
	}
	if changed && running > 0 {
		c.note(c.object, "has a changed template: replacing its running pods is a rollout, which `berth rollout` plays out")
	}
}
