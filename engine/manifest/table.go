package manifest

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// table has a row for each of Kubernetes' own kinds that Berth keeps, and package operators
// one for each custom kind. Files, the store, the mirror and export all go by them.
var table = []*row{
	typed[corev1.LimitRange]{group: core, names: "limitranges limits", defaults: defaultLimitRange}.row(),
	typed[corev1.Namespace]{group: core, names: "namespaces ns", clusterWide: true, defaults: defaultNamespace, mirror: trimNamespace}.row(),
	typed[corev1.Node]{group: core, names: "nodes no", clusterWide: true, defaults: defaultNode, strip: stripNode, mirror: trimNode}.row(),
	typed[corev1.PersistentVolume]{group: core, names: "persistentvolumes pv", clusterWide: true, defaults: defaultPersistentVolume}.row(),
	typed[corev1.PersistentVolumeClaim]{group: core, names: "persistentvolumeclaims pvc", defaults: defaultClaim, mirror: trimClaim}.row(),
	typed[corev1.Pod]{group: core, names: "pods po", defaults: defaultPod, strip: stripPod}.row(),
	typed[corev1.ResourceQuota]{group: core, names: "resourcequotas quota", mirror: dropStatus[corev1.ResourceQuota]}.row(),
	typed[corev1.Service]{group: core, names: "services svc", mirror: dropStatus[corev1.Service]}.row(),
	typed[corev1.ServiceAccount]{group: core, names: "serviceaccounts sa", strip: stripServiceAccount}.row(),

	typed[corev1.ReplicationController]{
		group: core, names: "replicationcontrollers rc", pods: replicationControllerPods,
		defaults: defaultReplicationController, mirror: dropStatus[corev1.ReplicationController],
	}.row(),
	typed[appsv1.ControllerRevision]{group: apps, names: "controllerrevisions", strip: stripRevision}.row(),
	typed[appsv1.DaemonSet]{group: apps, names: "daemonsets ds", pods: daemonSetPods, mirror: dropStatus[appsv1.DaemonSet]}.row(),
	typed[appsv1.Deployment]{group: apps, names: "deployments deploy", pods: deploymentPods, mirror: dropStatus[appsv1.Deployment]}.row(),
	typed[appsv1.ReplicaSet]{group: apps, names: "replicasets rs", pods: replicaSetPods, mirror: dropStatus[appsv1.ReplicaSet]}.row(),
	typed[appsv1.StatefulSet]{group: apps, names: "statefulsets sts", pods: statefulSetPods, mirror: trimStatefulSet}.row(),
	typed[batchv1.CronJob]{group: batch, names: "cronjobs cj", pods: cronJobPods, mirror: dropStatus[batchv1.CronJob]}.row(),
	typed[batchv1.Job]{group: batch, names: "jobs", pods: jobPods, defaults: defaultJob, mirror: trimJob}.row(),

	typed[autoscalingv2.HorizontalPodAutoscaler]{
		group: autoscaling, names: "horizontalpodautoscalers hpa", alsoServed: "autoscaling/v1", strip: stripAutoscaler,
	}.row(),
	typed[networkingv1.NetworkPolicy]{group: networking, names: "networkpolicies netpol", defaults: defaultNetworkPolicy}.row(),
	typed[nodev1.RuntimeClass]{group: nodes, names: "runtimeclasses", clusterWide: true}.row(),
	typed[policyv1.PodDisruptionBudget]{group: policy, names: "poddisruptionbudgets pdb", mirror: trimBudget}.row(),
	typed[schedulingv1.PriorityClass]{group: scheduling, names: "priorityclasses pc", clusterWide: true, defaults: defaultPriorityClass}.row(),

	typed[resourcev1.DeviceClass]{group: resources, names: "deviceclasses", clusterWide: true, strip: stripDeviceClass}.row(),
	typed[resourcev1.DeviceTaintRule]{group: resources, names: "devicetaintrules", clusterWide: true, mirror: dropStatus[resourcev1.DeviceTaintRule]}.row(),
	typed[resourcev1.ResourceClaim]{group: resources, names: "resourceclaims", defaults: defaultDeviceClaim, strip: stripDeviceClaim}.row(),
	typed[resourcev1.ResourceClaimTemplate]{group: resources, names: "resourceclaimtemplates", defaults: defaultDeviceTemplate, strip: stripDeviceTemplate}.row(),
	typed[resourcev1.ResourceSlice]{group: resources, names: "resourceslices", clusterWide: true, defaults: defaultSlice}.row(),

	typed[rbacv1.ClusterRole]{group: rbac, names: "clusterroles", clusterWide: true}.row(),
	typed[rbacv1.ClusterRoleBinding]{group: rbac, names: "clusterrolebindings", clusterWide: true, defaults: defaultClusterRoleBinding}.row(),
	typed[rbacv1.Role]{group: rbac, names: "roles"}.row(),
	typed[rbacv1.RoleBinding]{group: rbac, names: "rolebindings", defaults: defaultRoleBinding}.row(),

	typed[storagev1.CSIDriver]{group: storage, names: "csidrivers", clusterWide: true}.row(),
	typed[storagev1.CSINode]{group: storage, names: "csinodes", clusterWide: true}.row(),
	typed[storagev1.CSIStorageCapacity]{group: storage, names: "csistoragecapacities"}.row(),
	typed[storagev1.StorageClass]{group: storage, names: "storageclasses sc", clusterWide: true, defaults: defaultStorageClass}.row(),
	typed[storagev1.VolumeAttachment]{group: storage, names: "volumeattachments", clusterWide: true, mirror: dropStatus[storagev1.VolumeAttachment]}.row(),

	typed[admissionv1.MutatingAdmissionPolicy]{group: admission, names: "mutatingadmissionpolicies", clusterWide: true}.row(),
	typed[admissionv1.MutatingAdmissionPolicyBinding]{group: admission, names: "mutatingadmissionpolicybindings", clusterWide: true}.row(),
	typed[admissionv1.MutatingWebhookConfiguration]{group: admission, names: "mutatingwebhookconfigurations", clusterWide: true}.row(),
	typed[admissionv1.ValidatingAdmissionPolicy]{
		group: admission, names: "validatingadmissionpolicies", clusterWide: true, mirror: dropStatus[admissionv1.ValidatingAdmissionPolicy],
	}.row(),
	typed[admissionv1.ValidatingAdmissionPolicyBinding]{group: admission, names: "validatingadmissionpolicybindings", clusterWide: true}.row(),
	typed[admissionv1.ValidatingWebhookConfiguration]{group: admission, names: "validatingwebhookconfigurations", clusterWide: true}.row(),
}

// The API groups that have Go types.
var (
	admission   = apiGroup{admissionv1.SchemeGroupVersion, admissionv1.AddToScheme}
	apps        = apiGroup{appsv1.SchemeGroupVersion, appsv1.AddToScheme}
	autoscaling = apiGroup{autoscalingv2.SchemeGroupVersion, autoscalingv2.AddToScheme}
	batch       = apiGroup{batchv1.SchemeGroupVersion, batchv1.AddToScheme}
	core        = apiGroup{corev1.SchemeGroupVersion, corev1.AddToScheme}
	networking  = apiGroup{networkingv1.SchemeGroupVersion, networkingv1.AddToScheme}
	nodes       = apiGroup{nodev1.SchemeGroupVersion, nodev1.AddToScheme}
	policy      = apiGroup{policyv1.SchemeGroupVersion, policyv1.AddToScheme}
	rbac        = apiGroup{rbacv1.SchemeGroupVersion, rbacv1.AddToScheme}
	resources   = apiGroup{resourcev1.SchemeGroupVersion, resourcev1.AddToScheme}
	scheduling  = apiGroup{schedulingv1.SchemeGroupVersion, schedulingv1.AddToScheme}
	storage     = apiGroup{storagev1.SchemeGroupVersion, storagev1.AddToScheme}
)
