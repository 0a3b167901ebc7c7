package scenario

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berthproject/berth/engine/manifest"
)

// Exported returns a running pod as a real cluster would list it: some 4.4 kB of
// JSON, with much that differs between replicas.
func Exported(random *rand.Rand, bare *corev1.Pod) *corev1.Pod {
	pod := bare.DeepCopy()
	manifest.Normalize(pod)
	app, hash := pod.Labels["app"], "75dcdf49cf"
	started := metav1.Unix(1_790_000_000+random.Int64N(int64(30*24*time.Hour/time.Second)), 0)
	owner := metav1.OwnerReference{
		APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-" + hash, Controller: new(true), BlockOwnerDeletion: new(true),
	}
	var seed [32]byte
	copy(seed[:], app)
	owner.UID = uid(rand.New(rand.NewChaCha8(seed)))

	pod.GenerateName, pod.UID, pod.ResourceVersion = owner.Name+"-", uid(random), fmt.Sprint(random.Int32())
	pod.Generation, pod.CreationTimestamp, pod.Labels["pod-template-hash"] = 1, started, hash
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	pod.ManagedFields = []metav1.ManagedFieldsEntry{
		managed("kube-controller-manager", "", started, fmt.Sprintf(specFields, owner.UID)),
		managed("kubelet", "status", started, statusFields),
	}

	token := tokenVolume(fmt.Sprintf("kube-api-access-%05x", random.IntN(1<<20)))
	spec := &pod.Spec
	spec.Volumes = []corev1.Volume{token}
	spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: token.Name, ReadOnly: true, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}}
	spec.ServiceAccountName, spec.DeprecatedServiceAccount = "default", "default"
	spec.Priority, spec.PreemptionPolicy = new(int32(0)), new(corev1.PreemptLowerPriority)
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
			Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
		})
	}
	pod.Status = running(random, &spec.Containers[0], started)
	return pod
}

func uid(random *rand.Rand) types.UID {
	digits := fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
	return types.UID(digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:])
}

func managed(manager, subresource string, at metav1.Time, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1", Time: &at,
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(fields), Subresource: subresource,
	}
}

func tokenVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		DefaultMode: new(int32(0o644)),
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{ExpirationSeconds: new(int64(3607)), Path: "token"}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
				Items:                []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
			}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
				{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
			}}},
		},
	}}}
}

func running(random *rand.Rand, c *corev1.Container, started metav1.Time) corev1.PodStatus {
	status := corev1.PodStatus{
		Phase: corev1.PodRunning, QOSClass: corev1.PodQOSBurstable, StartTime: &started,
		PodIP: fmt.Sprintf("10.%d.%d.%d", random.IntN(256), random.IntN(256), random.IntN(256)),
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: c.Name, Image: c.Image, Ready: true, Started: new(true),
			ContainerID:        fmt.Sprintf("containerd://%016x%016x%016x%016x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()),
			State:              corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}},
			AllocatedResources: c.Resources.Requests, Resources: &c.Resources,
		}},
	}
	for _, condition := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: started})
	}
	return status
}

const (
	specFields = `{"f:metadata":{"f:generateName":{},"f:labels":{".":{},"f:app":{},"f:pod-template-hash":{}},` +
		`"f:ownerReferences":{".":{},"k:{\"uid\":\"%s\"}":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},` +
		`"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{".":{},"f:requests":{".":{},"f:cpu":{},"f:memory":{}}},` +
		`"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:enableServiceLinks":{},` +
		`"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}`
	conditionFields = `{".":{},"f:lastProbeTime":{},"f:lastTransitionTime":{},"f:status":{},"f:type":{}}`
	statusFields    = `{"f:status":{"f:conditions":{"k:{\"type\":\"ContainersReady\"}":` + conditionFields +
		`,"k:{\"type\":\"Initialized\"}":` + conditionFields + `,"k:{\"type\":\"PodReadyToStartContainers\"}":` + conditionFields +
		`,"k:{\"type\":\"Ready\"}":` + conditionFields + `},"f:containerStatuses":{},"f:phase":{},"f:podIP":{},"f:startTime":{}}}`
)
