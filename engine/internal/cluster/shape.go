package cluster

import (
	"crypto/sha256"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berthproject/berth/engine/manifest"
)

// Shape is all that one pod's presence means to others. Replicas share a shape,
// and every index of pods is an index of shapes, so that spread and affinity
// look at a few of these and never at each pod.
type Shape struct {
	Namespace   string
	Labels      map[string]string
	Controller  ControllerRef
	Terminating bool
	Finished    bool // succeeded or failed: it holds nothing on its node

	Scheduler     string
	Priority      int32
	PriorityClass string
	BestEffort    bool
	HasDeadline   bool

	Size
	// sizes is nil unless versions of Kubernetes disagree on the size, as they may in
	// mid-resize. In a snapshot, Size is that of its version.
	sizes *sizes

	Terms  []*Term
	Ports  []corev1.ContainerPort // those with a host port
	Claims []Claim
	Disks  []corev1.Volume // volumes that name a block device directly

	// Hold is nil for a real pod.
	Hold *HoldDetails

	key string // a digest of the essence
}

// Owner returns the key of the pods' controller. It has no kind if they have none.
func (s *Shape) Owner() manifest.Key { return s.Controller.In(s.Namespace) }

// terminating returns the shape that such a pod has once it is being deleted.
func (s *Snapshot) terminating(shape *Shape) *Shape {
	key := shape.key + "terminating"
	if known := s.groups.Get(key).shape; known != nil {
		return known
	}
	next := shape.clone()
	next.key, next.Terminating = key, true
	return next
}

func (s *Shape) clone() *Shape {
	next := *s
	next.Terms = nil
	for _, term := range s.Terms {
		own := *term
		own.Owner = &next
		next.Terms = append(next.Terms, &own)
	}
	return &next
}

// ControllerRef is the object that manages a pod. It is zero for a bare pod.
type ControllerRef struct {
	APIVersion string
	Kind       manifest.Kind
	Name       string
}

// ControllerOf returns an object's controller, or the zero value.
func ControllerOf(object metav1.Object) ControllerRef {
	if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
		return ControllerRef{ref.APIVersion, manifest.KindFor(ref.APIVersion, ref.Kind), ref.Name}
	}
	return ControllerRef{}
}

// In returns the controller's key, given the namespace of what it controls.
func (c ControllerRef) In(namespace string) manifest.Key {
	return manifest.Key{Kind: c.Kind, Namespace: namespace, Name: c.Name}
}

// Claim is a volume that a PersistentVolumeClaim backs.
type Claim struct {
	// Name is the claim's, or for an ephemeral volume the volume's.
	Name      string
	Ephemeral bool
}

// NameFor returns the name of the claim that a pod uses.
func (c Claim) NameFor(pod string) string {
	if c.Ephemeral {
		return pod + "-" + c.Name
	}
	return c.Name
}

// ShapeOf returns a pod's shape: the one that s has already, if any.
func (s *Snapshot) ShapeOf(pod *corev1.Pod) *Shape {
	essence := essenceOf(pod)
	digest := sha256.Sum256(manifest.Encode(essence).Data)
	key := string(digest[:16])
	if known := s.groups.Get(key).shape; known != nil {
		return known
	}
	return s.sized(newShape(key, essence))
}

// essenceOf keeps the fields of a pod that a shape is made from. A shape sees
// nothing else, so two pods with the same essence cannot differ in shape. It must
// keep nothing that a Stencil takes to be personal, but of a hold, which it passes by.
func essenceOf(pod *corev1.Pod) *corev1.Pod {
	e := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels, Annotations: holdEssence(pod)},
		Spec: corev1.PodSpec{
			InitContainers:        containerEssences(pod.Spec.InitContainers),
			Containers:            containerEssences(pod.Spec.Containers),
			Resources:             pod.Spec.Resources,
			Overhead:              pod.Spec.Overhead,
			SchedulerName:         pod.Spec.SchedulerName,
			Priority:              pod.Spec.Priority,
			PriorityClassName:     pod.Spec.PriorityClassName,
			ActiveDeadlineSeconds: pod.Spec.ActiveDeadlineSeconds,
		},
		Status: corev1.PodStatus{
			QOSClass:              pod.Status.QOSClass,
			InitContainerStatuses: pod.Status.InitContainerStatuses,
			ContainerStatuses:     pod.Status.ContainerStatuses,
			AllocatedResources:    pod.Status.AllocatedResources,
			Resources:             pod.Status.Resources,
		},
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		e.OwnerReferences = []metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name}}
	}
	if pod.DeletionTimestamp != nil {
		e.DeletionTimestamp = &metav1.Time{}
	}
	if phase := pod.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		e.Status.Phase = phase
	}
	if resourcehelper.IsPodResizeInfeasible(pod) {
		e.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible}}
	}
	if a := pod.Spec.Affinity; a != nil && (a.PodAffinity != nil || a.PodAntiAffinity != nil) {
		e.Spec.Affinity = &corev1.Affinity{PodAffinity: a.PodAffinity, PodAntiAffinity: a.PodAntiAffinity}
	}
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; v.PersistentVolumeClaim != nil || v.Ephemeral != nil || isDisk(v) {
			e.Spec.Volumes = append(e.Spec.Volumes, *v)
		}
	}
	return e
}

func containerEssences(containers []corev1.Container) []corev1.Container {
	essences := make([]corev1.Container, len(containers))
	for i := range containers {
		c, e := &containers[i], &essences[i]
		e.Name, e.Resources, e.RestartPolicy = c.Name, c.Resources, c.RestartPolicy
		for _, port := range c.Ports {
			if port.HostPort > 0 {
				e.Ports = append(e.Ports, port)
			}
		}
	}
	return essences
}

func isDisk(v *corev1.Volume) bool {
	return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil ||
		v.AzureDisk != nil || v.Cinder != nil || v.PortworxVolume != nil
}

func newShape(key string, pod *corev1.Pod) *Shape {
	s := &Shape{
		key:           key,
		Namespace:     pod.Namespace,
		Labels:        pod.Labels,
		Terminating:   pod.DeletionTimestamp != nil,
		Finished:      pod.Status.Phase != "",
		Scheduler:     pod.Spec.SchedulerName,
		PriorityClass: pod.Spec.PriorityClassName,
		BestEffort:    pod.Status.QOSClass == corev1.PodQOSBestEffort,
		HasDeadline:   pod.Spec.ActiveDeadlineSeconds != nil,
		Hold:          holdOf(pod),
	}
	for _, owner := range pod.OwnerReferences {
		s.Controller = ControllerRef{owner.APIVersion, manifest.KindFor(owner.APIVersion, owner.Kind), owner.Name}
	}
	if pod.Spec.Priority != nil {
		s.Priority = *pod.Spec.Priority
	}
	s.Terms = termsOf(s, pod.Spec.Affinity)
	s.Size, s.sizes = sizesOf(pod)
	for _, c := range pod.Spec.InitContainers {
		if isSidecar(&c) {
			s.Ports = append(s.Ports, c.Ports...)
		}
	}
	for _, c := range pod.Spec.Containers {
		s.Ports = append(s.Ports, c.Ports...)
	}
	for _, v := range pod.Spec.Volumes {
		switch {
		case v.PersistentVolumeClaim != nil:
			s.Claims = append(s.Claims, Claim{Name: v.PersistentVolumeClaim.ClaimName})
		case v.Ephemeral != nil:
			s.Claims = append(s.Claims, Claim{Name: v.Name, Ephemeral: true})
		default:
			s.Disks = append(s.Disks, v)
		}
	}
	return s
}
