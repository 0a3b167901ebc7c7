//go:build !kube1.34 && !kube1.35 && !kube1.36

package peer

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	resourceinformers "k8s.io/client-go/informers/resource/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	fwk "k8s.io/kube-scheduler/framework"
	resourcedefaults "k8s.io/kubernetes/pkg/apis/resource/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

func init() {
	if err := resourcedefaults.RegisterDefaults(defaults); err != nil {
		panic(err)
	}
}

// watchDevices comes before the scheduler is made, which keeps its own copies of these kinds.
func (p *Peer) watchDevices(client *fake.Clientset) {
	for object, informer := range map[runtime.Object]cache.SharedIndexInformer{
		&resourcev1.ResourceClaim{}:   resourceinformers.NewResourceClaimInformer(client, "", 0, cache.Indexers{}),
		&resourcev1.ResourceSlice{}:   resourceinformers.NewResourceSliceInformer(client, 0, cache.Indexers{}),
		&resourcev1.DeviceClass{}:     resourceinformers.NewDeviceClassInformer(client, 0, cache.Indexers{}),
		&resourcev1.DeviceTaintRule{}: resourceinformers.NewDeviceTaintRuleInformer(client, 0, cache.Indexers{}),
	} {
		p.informers.InformerFor(object, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
			return &promptInformer{SharedIndexInformer: informer}
		})
	}
	client.PrependReactor("update", "resourceclaims", func(action testing.Action) (bool, runtime.Object, error) {
		claim := action.(testing.UpdateAction).GetObject().(Object)
		return true, claim, p.Put(claim)
	})
}

func (p *Peer) deviceInformerOf(kind string) cache.SharedIndexInformer {
	switch resources := p.informers.Resource().V1(); kind {
	case "ResourceClaim":
		return resources.ResourceClaims().Informer()
	case "ResourceClaimTemplate":
		return resources.ResourceClaimTemplates().Informer()
	case "ResourceSlice":
		return resources.ResourceSlices().Informer()
	case "DeviceClass":
		return resources.DeviceClasses().Informer()
	case "DeviceTaintRule":
		return resources.DeviceTaintRules().Informer()
	}
	return nil
}

func (p *Peer) claim(namespace, name string) *resourcev1.ResourceClaim {
	return as[*resourcev1.ResourceClaim](p.objects["ResourceClaim/"+namespace+"/"+name])
}

// withClaims stands in for the controller that makes a pod's claims from their templates.
func (p *Peer) withClaims(pod *corev1.Pod) (*corev1.Pod, error) {
	if len(pod.Spec.ResourceClaims) == 0 {
		return pod, nil
	}
	pod = pod.DeepCopy()
	if pod.UID == "" {
		pod.UID = types.UID(keyOf(pod))
	}
	for _, entry := range pod.Spec.ResourceClaims {
		name, own, err := resourceclaim.Name(pod, &entry)
		if err == nil && (!own || name == nil || p.claim(pod.Namespace, *name) != nil && metav1.IsControlledBy(p.claim(pod.Namespace, *name), pod)) {
			continue
		}
		statuses := &pod.Status.ResourceClaimStatuses
		*statuses = slices.DeleteFunc(*statuses, func(s corev1.PodResourceClaimStatus) bool { return s.Name == entry.Name })
		template := as[*resourcev1.ResourceClaimTemplate](p.objects["ResourceClaimTemplate/"+pod.Namespace+"/"+*entry.ResourceClaimTemplateName])
		if template == nil {
			continue
		}
		claim := &resourcev1.ResourceClaim{Spec: template.Spec.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name + "-" + entry.Name,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
		}}
		if err := p.Put(claim); err != nil {
			return nil, err
		}
		*statuses = append(*statuses, corev1.PodResourceClaimStatus{Name: entry.Name, ResourceClaimName: &claim.Name})
	}
	return pod, nil
}

// freeIdleClaim runs the plugin's PostFilter, and reports whether that has given the pod another chance.
func (p *Peer) freeIdleClaim(profile framework.Framework, state fwk.CycleState, pod *corev1.Pod) bool {
	if len(pod.Spec.ResourceClaims) == 0 || !slices.ContainsFunc(profile.ListPlugins().PostFilter.Enabled, func(p config.Plugin) bool { return p.Name == names.DynamicResources }) {
		return false
	}
	for _, plugin := range profile.EnqueueExtensions() {
		if plugin.Name() == names.DynamicResources {
			_, status := plugin.(fwk.PostFilterPlugin).PostFilter(p.ctx, state, pod, nil)
			return status.Message() == "deallocation of ResourceClaim completed"
		}
	}
	return false
}

// allocate gives a pending pod's claims their devices on a node.
func (p *Peer) allocate(pod *corev1.Pod, nodeName string) error {
	if p.bound = nil; len(p.deviceInformerOf("DeviceClass").GetStore().ListKeys()) == 0 && len(pod.Spec.ResourceClaims) == 0 {
		return nil
	}
	state, err := p.filterBy(names.DynamicResources, p.scheduler.Profiles[pod.Spec.SchedulerName], pod, nodeName)
	if err != nil {
		return err
	}
	return p.bindClaims(state, pod, nodeName)
}

// bindClaims writes what the plugin's Filter has chosen, as its PreBind would. That waits for
// drivers and for an API server, so the choice is read from the plugin's own state.
func (p *Peer) bindClaims(state fwk.CycleState, pod *corev1.Pod, nodeName string) error {
	data, err := state.Read(names.DynamicResources)
	if err != nil {
		return err
	}
	var results []resourcev1.AllocationResult
	var claims []*resourcev1.ResourceClaim
	for _, entry := range pod.Spec.ResourceClaims {
		if name, _, _ := resourceclaim.Name(pod, &entry); name != nil {
			claims = append(claims, p.claim(pod.Namespace, *name).DeepCopy())
		}
	}
	if chosen := reflect.ValueOf(data).Elem().FieldByName("nodeAllocations").MapIndex(reflect.ValueOf(nodeName)); chosen.IsValid() {
		all := chosen.FieldByName("allocationResults")
		results = unsafe.Slice((*resourcev1.AllocationResult)(all.UnsafePointer()), all.Len())
		if extended := (*resourcev1.ResourceClaim)(chosen.FieldByName("extendedResourceClaim").UnsafePointer()); extended != nil && extended.Spec.Devices.Requests != nil {
			extended = extended.DeepCopy()
			extended.Name, claims = pod.Name+"-extended-resources", append(claims, extended)
		}
	}
	for _, claim := range claims {
		if claim.Status.Allocation == nil {
			if len(results) == 0 {
				return fmt.Errorf("nothing is allocated to %s", claim.Name)
			}
			claim.Status.Allocation, results = &results[0], results[1:]
		}
		if !resourceclaim.IsReservedForPod(pod, claim, false) {
			claim.Status.ReservedFor = append(claim.Status.ReservedFor, resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: pod.Name, UID: pod.UID})
		}
		err = errors.Join(err, p.Put(claim))
	}
	p.bound = claims
	return err
}

// Bound returns the claims of the pod that was last assumed.
func (p *Peer) Bound() []*resourcev1.ResourceClaim { return p.bound }

// release stands in for the controllers that clear up after a pod.
func (p *Peer) release(pod *corev1.Pod) (err error) {
	for _, object := range p.deviceInformerOf("ResourceClaim").GetStore().List() {
		switch claim := object.(*resourcev1.ResourceClaim); {
		case metav1.IsControlledBy(claim, pod):
			err = errors.Join(err, p.Delete(keyOf(claim)))
		case resourceclaim.IsReservedForPod(pod, claim, false):
			claim = claim.DeepCopy()
			claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, func(user resourcev1.ResourceClaimConsumerReference) bool { return user.UID == pod.UID })
			if len(claim.Status.ReservedFor) == 0 {
				claim.Status = resourcev1.ResourceClaimStatus{}
			}
			err = errors.Join(err, p.Put(claim))
		}
	}
	return err
}
