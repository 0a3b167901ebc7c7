package devices

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Claim is what one entry in a pod's resourceClaims stands for.
type Claim struct {
	cluster.DeviceClaim
	// Object is the claim or, with no name, what each replica's will be like. It is nil if there is none.
	Object *resourcev1.ResourceClaim
	// Refusal, unless it is empty, is kube-scheduler's reason to try no node, and Why what lies behind it.
	Refusal, Why words.Text
	// MissingClass is the DeviceClass that the refusal is about, if any.
	MissingClass string
}

// Waits reports whether the claim has yet to be allocated.
func (c *Claim) Waits() bool { return c.Object.Status.Allocation == nil }

// ClaimsOf finds a pod's claims. The pod needs a name only if its status names some.
func ClaimsOf(s *cluster.Snapshot, pod *corev1.Pod, shape *cluster.Shape) (claims []Claim) {
	for _, entry := range shape.DeviceClaims {
		c := Claim{DeviceClaim: entry}
		at := slices.IndexFunc(pod.Status.ResourceClaimStatuses, func(status corev1.PodResourceClaimStatus) bool { return status.Name == entry.Entry })
		switch {
		case entry.Claim != "":
			if slices.ContainsFunc(claims, func(other Claim) bool { return other.Claim == entry.Claim }) {
				continue
			}
			c.find(s, pod)
		case at < 0:
			c.foresee(s, pod)
		case pod.Status.ResourceClaimStatuses[at].ResourceClaimName == nil:
			continue // the controller has found that it needs none
		default:
			c.Object = cluster.Get[*resourcev1.ResourceClaim](s, pod.Namespace, *pod.Status.ResourceClaimStatuses[at].ResourceClaimName)
			if c.Object == nil || !belongs(c.Object, pod.Name) { // the controller makes another
				c.foresee(s, pod)
			}
		}
		if c.Object != nil {
			c.check(s, pod)
		}
		claims = append(claims, c)
	}
	return claims
}

// belongs allows for a hand-typed claim that names no owner.
func belongs(claim *resourcev1.ResourceClaim, pod string) bool {
	if owner := cluster.OwnerOf(claim); owner != "" {
		return owner == pod
	}
	return len(claim.Status.ReservedFor) == 0 || reserves(claim, pod)
}

func reserves(claim *resourcev1.ResourceClaim, pod string) bool {
	return slices.ContainsFunc(claim.Status.ReservedFor, func(user resourcev1.ResourceClaimConsumerReference) bool { return user.Name == pod })
}

func (c *Claim) find(s *cluster.Snapshot, pod *corev1.Pod) {
	c.Object = cluster.Get[*resourcev1.ResourceClaim](s, pod.Namespace, c.Claim)
	if c.Object == nil {
		c.Refusal = words.Say("could not find ResourceClaim \"%s/%s\"", words.Namespace(pod.Namespace), words.Name(c.Claim))
		c.Why = words.Say("namespace %s has no ResourceClaim %s", words.Namespace(pod.Namespace), words.Name(c.Claim))
	} else if held := s.HeldClaim(pod.Namespace, c.Claim); held != nil && c.Waits() {
		c.Object = new(*c.Object)
		c.Object.Status.Allocation = held.Status.Allocation
	}
}

// foresee gives the claim that a controller will make from the template.
func (c *Claim) foresee(s *cluster.Snapshot, pod *corev1.Pod) {
	template := cluster.Get[*resourcev1.ResourceClaimTemplate](s, pod.Namespace, c.Template)
	if c.Object = nil; template == nil {
		c.Refusal = NotCreated(pod.Namespace, pod.Name)
		c.Why = words.Say("namespace %s has no ResourceClaimTemplate %s", words.Namespace(pod.Namespace), words.Name(c.Template))
		return
	}
	c.Object = &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Annotations: map[string]string{resourcev1.PodResourceClaimAnnotation: c.Entry}},
		Spec:       template.Spec.Spec,
	}
}

// NotCreated is kube-scheduler's word on a pod whose claim no controller has made.
func NotCreated(namespace, pod string) words.Text {
	return words.Say("pod \"%s/%s\": ResourceClaim not created yet", words.Namespace(namespace), words.Word{Sort: words.PodName, Text: pod})
}

func (c *Claim) check(s *cluster.Snapshot, pod *corev1.Pod) {
	claim := c.Object
	switch name := words.Name(claim.Name); {
	case claim.DeletionTimestamp != nil:
		c.Refusal, c.Why = words.Say("resourceclaim %q is being deleted", name), words.Say("claim %s is being deleted", name)
	case len(claim.Status.ReservedFor) >= resourcev1.ResourceClaimReservedForMaxSize && !reserves(claim, pod.Name):
		c.Refusal = words.Say("resourceclaim in use")
		c.Why = words.Say("%d pods share claim %s, which is the most that can", len(claim.Status.ReservedFor), name)
	case c.Waits():
		if !s.Version().Has(versions.DeviceExtensions) {
			c.Object = withoutShares(claim)
		}
		for i := range claim.Spec.Devices.Requests {
			for _, o := range OptionsOf(&claim.Spec.Devices.Requests[i]) {
				if c.MissingClass == "" && cluster.Get[*resourcev1.DeviceClass](s, "", o.DeviceClassName) == nil {
					c.MissingClass, c.Why = o.DeviceClassName, words.Say("there is no DeviceClass %s", words.Name(o.DeviceClassName))
					c.Refusal = words.Say("request %s: device class %s does not exist", words.Name(o.Name), words.Name(o.DeviceClassName))
				}
			}
		}
	}
}

// withoutShares drops the fields that an older API server would.
func withoutShares(claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaim {
	claim = claim.DeepCopy()
	spec := &claim.Spec.Devices
	spec.Constraints = slices.DeleteFunc(spec.Constraints, func(c resourcev1.DeviceConstraint) bool { return c.DistinctAttribute != nil })
	for _, r := range spec.Requests {
		if r.Exactly != nil {
			r.Exactly.Capacity = nil
		}
		for i := range r.FirstAvailable {
			r.FirstAvailable[i].Capacity = nil
		}
	}
	return claim
}

// For returns a claim as the pod at a path has it. If it is one that each replica gets, made
// says whether that pod's exists.
func For(s *cluster.Snapshot, claim *resourcev1.ResourceClaim, path string) (own *resourcev1.ResourceClaim, made bool) {
	if claim.Name != "" {
		return claim, true
	}
	_, pod, _ := strings.Cut(path, "/")
	own = new(*claim)
	own.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: string(manifest.Pod), Name: pod, Controller: new(true)}}
	entry := EntryOf(claim)
	for _, other := range s.ClaimsOf(path) {
		if cluster.OwnerOf(other) == pod && EntryOf(other) == entry {
			own.Name = other.Name
			return own, true
		}
	}
	for own.Name = pod + "-" + entry; s.Record(manifest.KeyOf(own)).Data != nil; {
		own.Name += "-new"
	}
	return own, false
}

// EntryOf returns what a claim that is made for a pod is named after.
func EntryOf(claim *resourcev1.ResourceClaim) string {
	if IsForResources(claim) {
		return "extended-resources"
	}
	return claim.Annotations[resourcev1.PodResourceClaimAnnotation]
}

// Reserved returns a claim as it is once a pod that uses it is bound.
func Reserved(claim *resourcev1.ResourceClaim, allocation *resourcev1.AllocationResult, pod string) *resourcev1.ResourceClaim {
	reserved := new(*claim)
	reserved.Status.Allocation = allocation
	if !reserves(claim, pod) {
		reserved.Status.ReservedFor = append(slices.Clip(claim.Status.ReservedFor), resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: pod})
	}
	return reserved
}

// Idle reports whether kube-scheduler would take back an allocated claim's devices, if
// that might help a pod.
func Idle(claim *resourcev1.ResourceClaim, pod string) bool {
	users := len(claim.Status.ReservedFor)
	return users == 0 || users == 1 && reserves(claim, pod)
}

// Binding returns the first of an allocated claim's devices that has yet to report that it
// is attached, or nil. failed says that it has reported that it cannot be.
func Binding(claim *resourcev1.ResourceClaim) (device *resourcev1.DeviceRequestAllocationResult, failed bool) {
	for i := range claim.Status.Allocation.Devices.Results {
		d := &claim.Status.Allocation.Devices.Results[i]
		if len(d.BindingConditions) == 0 {
			continue
		}
		var reported []metav1.Condition
		for _, status := range claim.Status.Devices {
			if status.Driver == d.Driver && status.Pool == d.Pool && status.Device == d.Device && ptr.Deref(status.ShareID, "") == string(ptr.Deref(d.ShareID, "")) {
				reported = status.Conditions
			}
		}
		holds := func(condition string) bool { return meta.IsStatusConditionTrue(reported, condition) }
		failed = slices.ContainsFunc(d.BindingFailureConditions, holds)
		if failed || slices.ContainsFunc(d.BindingConditions, func(condition string) bool { return !holds(condition) }) {
			return d, failed
		}
	}
	return nil, false
}

// Eviction is a NoExecute taint on one of a claim's devices, that it does not tolerate for ever.
type Eviction struct {
	Taint        resourcev1.DeviceTaint
	Device       string
	DelaySeconds int64
}

// Evicting returns the soonest eviction of a claim's pods, or nil.
func (j *Judge) Evicting(claim *resourcev1.ResourceClaim) (soonest *Eviction) {
	if !j.extended || claim.Status.Allocation == nil {
		return nil
	}
	for _, result := range claim.Status.Allocation.Devices.Results {
		for _, slice := range j.s.Pool(result.Driver, result.Pool) {
			all := j.ruled(slice).Spec.Devices
			i := slices.IndexFunc(all, func(d resourcev1.Device) bool { return d.Name == result.Device })
			if i < 0 {
				continue
			}
			for _, taint := range all[i].Taints {
				if delay, evicts := evictionDelay(taint, result.Tolerations); evicts && (soonest == nil || delay < soonest.DelaySeconds) {
					soonest = &Eviction{taint, result.Device, delay}
				}
			}
		}
	}
	return soonest
}

func evictionDelay(taint resourcev1.DeviceTaint, tolerations []resourcev1.DeviceToleration) (seconds int64, evicts bool) {
	var delays []int64
	for _, t := range tolerations {
		switch {
		case !resourceclaim.ToleratesTaint(t, taint):
		case t.TolerationSeconds == nil:
			return 0, false
		default:
			delays = append(delays, max(*t.TolerationSeconds, 0))
		}
	}
	if delays != nil {
		seconds = slices.Min(delays)
	}
	return seconds, taint.Effect == resourcev1.DeviceTaintEffectNoExecute
}

// Unaccounted returns a pod on a node whose claim the inventory lacks, so that there is no
// telling which devices it has, or nil.
func Unaccounted(s *cluster.Snapshot, n cluster.NodeID) (first *cluster.Pod) {
	for _, pod := range s.Node(n).Pods {
		if len(pod.DeviceClaims) == 0 || pod.Hold != nil || pod.Terminating || first != nil && first.Path < pod.Path || s.ClaimsOf(pod.Path) != nil {
			continue
		}
		known := func(name string) bool { return cluster.Get[*resourcev1.ResourceClaim](s, pod.Namespace, name) != nil }
		if !slices.ContainsFunc(pod.DeviceClaims, func(c cluster.DeviceClaim) bool { return known(c.Claim) }) &&
			!slices.ContainsFunc(pod.Object().Status.ResourceClaimStatuses, func(c corev1.PodResourceClaimStatus) bool {
				return c.ResourceClaimName == nil || known(*c.ResourceClaimName)
			}) {
			first = pod
		}
	}
	return first
}
