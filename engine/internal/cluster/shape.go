package cluster

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/manifest"
)

// Shape is all that one pod's presence means to others. Replicas share a shape,
// or else a Family, and every index of pods is an index of those, so that spread and
// affinity look at a few of them and never at each pod.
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

	DeviceClaims []DeviceClaim

	// Hold is nil for a real pod.
	Hold *HoldDetails

	key    string // a digest of the rest, or of its family
	varied bool   // its pods have labels of their own
	family *Shape // nil unless it is one pod's own
	pod    *Pod   // that pod, once it is in a snapshot
	before *Shape // nil unless a question has had its pods terminate
}

// Owner returns the key of the pods' controller. It has no kind if they have none.
func (s *Shape) Owner() manifest.Key { return s.Controller.In(s.Namespace) }

// terminating returns the shape that such a pod has once it is being deleted.
func (s *Snapshot) terminating(shape *Shape) *Shape {
	if shape.Terminating {
		return shape
	}
	if shape.family != nil {
		return s.terminating(shape.family).Sibling(shape.Labels, shape.Claims)
	}
	if known := s.groupOf(shape).ending; known != nil {
		return known.shape
	}
	next := shape.clone()
	next.key, next.Terminating, next.before = shape.key+"terminating", true, shape
	return next
}

// Original returns the shape that its pods had before a question had them terminate. That of
// a pod with labels of its own is itself.
func (s *Shape) Original() *Shape {
	if s.before != nil && s.family == nil {
		return s.before
	}
	return s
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

// ShapeOf returns a pod's shape: the one that s has already, if any. It must read nothing that
// a Stencil skips, but of a hold, which that passes by.
func (s *Snapshot) ShapeOf(pod *corev1.Pod) *Shape {
	shape := outline(pod)
	claims := shape.Claims
	d := make(digest, 0, 512)
	if d, shape.varied = d.labels(pod.Labels); shape.varied {
		shape.Claims = nil
	}
	d = shape.describe(d).texts(holdText(pod))
	size, measured := plainSize(pod)
	if d = d.flags(measured); measured {
		d = d.amounts(size.Requests).amounts(size.Limits)
	} else {
		d = d.message(sizeEssence(pod))
	}
	if a := pod.Spec.Affinity; a != nil && (a.PodAffinity != nil || a.PodAntiAffinity != nil) {
		d = d.message(&corev1.Affinity{PodAffinity: a.PodAffinity, PodAntiAffinity: a.PodAntiAffinity})
	}
	shape.key = d.key()

	family := cmp.Or(s.groups.Get(shape.key), &noGroup).shape
	if family == nil { // what is slow to work out is left until now
		family = new(shape)
		family.Size, family.Terms, family.Hold = size, termsOf(family, pod.Spec.Affinity), holdOf(pod)
		if !measured {
			family.Size, family.sizes = sizesOf(sizeEssence(pod))
		}
		if family.varied {
			family.Labels = CommonLabels(pod.Labels)
		}
		family = s.sized(family)
	}
	if family.varied {
		return family.Sibling(pod.Labels, claims)
	}
	return family
}

// describe adds to a digest all that outline fills in, but the labels.
func (s *Shape) describe(d digest) digest {
	d = d.texts(s.Namespace, s.Controller.APIVersion, string(s.Controller.Kind), s.Controller.Name, s.Scheduler, s.PriorityClass)
	d = d.flags(s.varied, s.Terminating, s.Finished, s.BestEffort, s.HasDeadline).number(int64(s.Priority))
	d = d.number(int64(len(s.Ports))).number(int64(len(s.Claims))).number(int64(len(s.Disks))).number(int64(len(s.DeviceClaims)))
	for _, claim := range s.DeviceClaims {
		d = d.texts(claim.Entry, claim.Claim, claim.Template)
	}
	for i := range s.Ports {
		d = d.message(&s.Ports[i])
	}
	for _, claim := range s.Claims {
		d = d.texts(claim.Name).flags(claim.Ephemeral)
	}
	for i := range s.Disks {
		d = d.message(&s.Disks[i])
	}
	return d
}

func isDisk(v *corev1.Volume) bool {
	return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil ||
		v.AzureDisk != nil || v.Cinder != nil || v.PortworxVolume != nil
}

// outline returns the parts of a pod's shape that are quick to read.
func outline(pod *corev1.Pod) Shape {
	spec := &pod.Spec
	s := Shape{
		Namespace:     pod.Namespace,
		Labels:        pod.Labels,
		Controller:    ControllerOf(pod),
		Terminating:   pod.DeletionTimestamp != nil,
		Finished:      pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
		Scheduler:     spec.SchedulerName,
		Priority:      ptr.Deref(spec.Priority, 0),
		PriorityClass: spec.PriorityClassName,
		BestEffort:    pod.Status.QOSClass == corev1.PodQOSBestEffort,
		HasDeadline:   spec.ActiveDeadlineSeconds != nil,
		Claims:        ClaimsOf(spec),
		DeviceClaims:  deviceClaimsOf(pod),
	}
	addPorts := func(c *corev1.Container) {
		for _, port := range c.Ports {
			if port.HostPort > 0 {
				s.Ports = append(s.Ports, port)
			}
		}
	}
	for i := range spec.InitContainers {
		if c := &spec.InitContainers[i]; isSidecar(c) {
			addPorts(c)
		}
	}
	for i := range spec.Containers {
		addPorts(&spec.Containers[i])
	}
	for i := range spec.Volumes {
		if v := &spec.Volumes[i]; v.PersistentVolumeClaim == nil && v.Ephemeral == nil && isDisk(v) {
			s.Disks = append(s.Disks, *v)
		}
	}
	return s
}

// ClaimsOf returns a pod's.
func ClaimsOf(spec *corev1.PodSpec) (claims []Claim) {
	for i := range spec.Volumes {
		switch v := &spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			claims = append(claims, Claim{Name: v.PersistentVolumeClaim.ClaimName})
		case v.Ephemeral != nil:
			claims = append(claims, Claim{Name: v.Name, Ephemeral: true})
		}
	}
	return claims
}
