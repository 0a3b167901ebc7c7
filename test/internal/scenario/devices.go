package scenario

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	gpuDriver   = "gpu.example.com"
	gpuNodes    = 2000
	gpusPerNode = 8
	takenGPUs   = 80 // percent
)

var gpuModels = []struct {
	name      string
	memoryGiB int
}{{"T4", 16}, {"L4", 24}, {"A100", 80}, {"H200", 141}}

// devices is nodes of eight GPUs, most of them taken, and pods that each have a size of
// their own and one of many claim templates.
func devices(random *rand.Rand, pods int) *Scenario {
	s := new(Scenario)
	s.Inventory = append(s.Inventory, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault}}, &resourcev1.DeviceClass{
		ObjectMeta: metav1.ObjectMeta{Name: "gpu"}, Spec: resourcev1.DeviceClassSpec{Selectors: selecting(`device.driver == %q`, gpuDriver)},
	})
	specs := gpuClaims()
	for i, spec := range specs {
		s.Inventory = append(s.Inventory, &resourcev1.ResourceClaimTemplate{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("gpus-", i)},
			Spec:       resourcev1.ResourceClaimTemplateSpec{Spec: resourcev1.ResourceClaimSpec{Devices: spec}},
		})
	}
	claiming := func(pod *corev1.Pod, template int) *corev1.Pod {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new(fmt.Sprint("gpus-", template))}}
		return pod
	}
	for i := range gpuNodes {
		node := machine(random, i)
		node.Spec.Taints = nil
		slice := gpusOf(random, node.Name)
		s.Inventory = append(s.Inventory, node, slice)
		for _, d := range slice.Spec.Devices {
			if random.IntN(100) < takenGPUs {
				pod := claiming(newPod(node.Name+"-"+d.Name, "training", compute(1000, 2048)), 0)
				pod.Spec.NodeName = node.Name
				s.Inventory = append(s.Inventory, pod, claimOn(pod, d.Name, specs[0]))
			}
		}
	}
	for i := range pods {
		s.Workload = append(s.Workload, claiming(newPod(newName(i), newName(i), randomSize(random)), random.IntN(len(specs))))
	}
	return s
}

func selecting(format string, args ...any) []resourcev1.DeviceSelector {
	return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf(format, args...)}}}
}

func gpusOf(random *rand.Rand, node string) *resourcev1.ResourceSlice {
	model, firmware := gpuModels[random.IntN(len(gpuModels))], fmt.Sprintf("5%d0.1.0", 6+random.IntN(3))
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: resourcev1.ResourceSliceSpec{
		Driver: gpuDriver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
	}}
	for i := range int64(gpusPerNode) {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
			Name: fmt.Sprint("gpu-", i),
			Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
				"model": {StringValue: &model.name}, "firmware": {VersionValue: &firmware}, "index": {IntValue: &i}, "numa": {IntValue: new(i / 4)},
				"uuid": {StringValue: new(fmt.Sprintf("GPU-%016x", random.Uint64()))},
			},
			Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: amount(model.memoryGiB, "Gi")}},
		})
	}
	return slice
}

// gpuClaims asks in three ways for each selector: for one GPU, for two on one NUMA node,
// and for one or else any.
func gpuClaims() (claims []resourcev1.DeviceClaim) {
	selectors := [][]resourcev1.DeviceSelector{nil}
	for _, model := range gpuModels {
		selectors = append(selectors,
			selecting(`device.attributes[%q].model == %q`, gpuDriver, model.name),
			selecting(`device.capacity[%[1]q].memory.compareTo(quantity("%[2]dGi")) >= 0 && device.attributes[%[1]q].firmware.isGreaterThan(semver("565.0.0"))`,
				gpuDriver, model.memoryGiB))
	}
	for _, s := range selectors {
		exactly := func(count int64) []resourcev1.DeviceRequest {
			return []resourcev1.DeviceRequest{{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu", Selectors: s, Count: count}}}
		}
		claims = append(claims,
			resourcev1.DeviceClaim{Requests: exactly(1)},
			resourcev1.DeviceClaim{Requests: exactly(2), Constraints: []resourcev1.DeviceConstraint{{MatchAttribute: new(resourcev1.FullyQualifiedName(gpuDriver + "/numa"))}}},
			resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{Name: "gpu", FirstAvailable: []resourcev1.DeviceSubRequest{
				{Name: "best", DeviceClassName: "gpu", Selectors: s}, {Name: "any", DeviceClassName: "gpu"},
			}}}})
	}
	return claims
}

// claimOn returns the claim of a running pod, which it names in that pod's status.
func claimOn(pod *corev1.Pod, device string, spec resourcev1.DeviceClaim) *resourcev1.ResourceClaim {
	node := pod.Spec.NodeName
	pod.UID, pod.Status.ResourceClaimStatuses = types.UID(pod.Name), []corev1.PodResourceClaimStatus{{Name: "gpu", ResourceClaimName: &pod.Name}}
	return &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
		},
		Spec: resourcev1.ResourceClaimSpec{Devices: spec},
		Status: resourcev1.ResourceClaimStatus{
			ReservedFor: []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}},
			Allocation: &resourcev1.AllocationResult{
				Devices:      resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{{Request: "gpu", Driver: gpuDriver, Pool: node, Device: device}}},
				NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{labelIn(hostKey, node)}},
			},
		},
	}
}
