package manifest

import (
	"maps"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// setDefaults fills in what the API server would. Pod templates get every
// default, not only those that placement reads: a template as typed must equal
// the same template as exported, or it would look like a rollout.
func setDefaults(object Object) {
	if template, _ := Template(object); template != nil {
		defaultPodSpec(&template.Spec)
	}
	defaultReplicas(object)
	switch o := object.(type) {
	case *corev1.Pod:
		defaultPodSpec(&o.Spec)
		defaultPod(&o.Spec)
	case *corev1.Node:
		if o.Status.Allocatable == nil {
			o.Status.Allocatable = maps.Clone(o.Status.Capacity)
		}
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	case *corev1.LimitRange:
		for i := range o.Spec.Limits {
			if item := &o.Spec.Limits[i]; item.Type == corev1.LimitTypeContainer {
				inherit(&item.Default, item.Max)
				inherit(&item.DefaultRequest, item.Default)
				inherit(&item.DefaultRequest, item.Min)
			}
		}
	case *corev1.PersistentVolume:
		orNew(&o.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
		if o.Spec.ClaimRef == nil { // as the volume controller leaves it
			or(&o.Status.Phase, corev1.VolumeAvailable)
		}
	case *corev1.PersistentVolumeClaim:
		orNew(&o.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
		or(&o.Status.Phase, corev1.ClaimPending)
		if o.Status.Phase == corev1.ClaimBound { // the controller sets both
			metav1.SetMetaDataAnnotation(&o.ObjectMeta, "pv.kubernetes.io/bind-completed", "yes")
		}
	case *storagev1.StorageClass:
		orNew(&o.VolumeBindingMode, storagev1.VolumeBindingImmediate)
	case *schedulingv1.PriorityClass:
		orNew(&o.PreemptionPolicy, corev1.PreemptLowerPriority)
	case *corev1.ReplicationController:
		if len(o.Spec.Selector) == 0 && o.Spec.Template != nil {
			o.Spec.Selector = maps.Clone(o.Spec.Template.Labels)
		}
	case *batchv1.Job:
		if o.Spec.Parallelism == nil {
			orNew(&o.Spec.Completions, 1)
		}
		orNew(&o.Spec.Parallelism, 1)
	case *rbacv1.RoleBinding:
		defaultBinding(&o.RoleRef, o.Subjects)
	case *rbacv1.ClusterRoleBinding:
		defaultBinding(&o.RoleRef, o.Subjects)
	case *networkingv1.NetworkPolicy:
		defaultNetworkPolicy(&o.Spec)
	}
}

func defaultBinding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	or(&role.APIGroup, rbacv1.GroupName)
	for i := range subjects {
		if s := &subjects[i]; s.Kind == rbacv1.UserKind || s.Kind == rbacv1.GroupKind {
			or(&s.APIGroup, rbacv1.GroupName)
		}
	}
}

func defaultNetworkPolicy(spec *networkingv1.NetworkPolicySpec) {
	if len(spec.PolicyTypes) == 0 {
		spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			orNew(&ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	for _, rule := range spec.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range spec.Egress {
		defaultPorts(rule.Ports)
	}
}

// defaultPod sets the defaults that a pod gets and a template does not.
func defaultPod(spec *corev1.PodSpec) {
	for c := range Containers(spec) {
		inherit(&c.Resources.Requests, c.Resources.Limits)
		for i := range c.Ports {
			if spec.HostNetwork {
				or(&c.Ports[i].HostPort, c.Ports[i].ContainerPort)
			}
		}
	}
}

func defaultPodSpec(spec *corev1.PodSpec) {
	or(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	or(&spec.DNSPolicy, corev1.DNSClusterFirst)
	or(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	or(&spec.SchedulerName, corev1.DefaultSchedulerName)
	orNew(&spec.SecurityContext, corev1.PodSecurityContext{})
	orNew(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	roundUp(spec.Overhead)
	if spec.Resources != nil {
		roundUp(spec.Resources.Requests)
		roundUp(spec.Resources.Limits)
	}
	for c := range Containers(spec) {
		defaultContainer(c)
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(c *corev1.Container) {
	or(&c.ImagePullPolicy, pullPolicy(c.Image))
	or(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	or(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	roundUp(c.Resources.Requests)
	roundUp(c.Resources.Limits)
	for i := range c.Ports {
		or(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		defaultFieldRef(env.ValueFrom.FieldRef)
		if file := env.ValueFrom.FileKeyRef; file != nil {
			orNew(&file.Optional, false)
		}
	}
	for _, probe := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if probe == nil {
			continue
		}
		or(&probe.TimeoutSeconds, 1)
		or(&probe.PeriodSeconds, 10)
		or(&probe.SuccessThreshold, 1)
		or(&probe.FailureThreshold, 3)
		defaultHTTPGet(probe.HTTPGet)
		if probe.GRPC != nil {
			orNew(&probe.GRPC.Service, "")
		}
	}
	if c.Lifecycle != nil {
		for _, hook := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if hook != nil {
				defaultHTTPGet(hook.HTTPGet)
			}
		}
	}
}

func pullPolicy(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if _, tag, tagged := strings.Cut(name, ":"); tag == "latest" || !tagged && !pinned {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func defaultHTTPGet(get *corev1.HTTPGetAction) {
	if get != nil {
		or(&get.Path, "/")
		or(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		or(&ref.APIVersion, "v1")
	}
}

func defaultVolume(v *corev1.VolumeSource) {
	const fileMode = 0o644
	switch {
	case *v == corev1.VolumeSource{}:
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case v.ConfigMap != nil:
		orNew(&v.ConfigMap.DefaultMode, fileMode)
	case v.Secret != nil:
		orNew(&v.Secret.DefaultMode, fileMode)
	case v.DownwardAPI != nil:
		orNew(&v.DownwardAPI.DefaultMode, fileMode)
		for _, item := range v.DownwardAPI.Items {
			defaultFieldRef(item.FieldRef)
		}
	case v.Projected != nil:
		orNew(&v.Projected.DefaultMode, fileMode)
		for _, source := range v.Projected.Sources {
			if source.ServiceAccountToken != nil {
				orNew(&source.ServiceAccountToken.ExpirationSeconds, 3600)
			}
			if source.DownwardAPI != nil {
				for _, item := range source.DownwardAPI.Items {
					defaultFieldRef(item.FieldRef)
				}
			}
		}
	case v.HostPath != nil:
		orNew(&v.HostPath.Type, corev1.HostPathUnset)
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		orNew(&v.Ephemeral.VolumeClaimTemplate.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	case v.Image != nil:
		or(&v.Image.PullPolicy, pullPolicy(v.Image.Reference))
	case v.AzureDisk != nil:
		orNew(&v.AzureDisk.CachingMode, corev1.AzureDataDiskCachingReadWrite)
		orNew(&v.AzureDisk.Kind, corev1.AzureSharedBlobDisk)
		orNew(&v.AzureDisk.FSType, "ext4")
		orNew(&v.AzureDisk.ReadOnly, false)
	case v.ISCSI != nil:
		or(&v.ISCSI.ISCSIInterface, "default")
	case v.RBD != nil:
		or(&v.RBD.RBDPool, "rbd")
		or(&v.RBD.RadosUser, "admin")
		or(&v.RBD.Keyring, "/etc/ceph/keyring")
	}
}

// roundUp rounds to thousandths, the finest that the API server stores.
func roundUp(list corev1.ResourceList) {
	for name, quantity := range list {
		if !quantity.RoundUp(resource.Milli) {
			list[name] = quantity
		}
	}
}

// inherit copies into list the resources that it lacks.
func inherit(list *corev1.ResourceList, from corev1.ResourceList) {
	for name, quantity := range from {
		if _, set := (*list)[name]; set {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = quantity.DeepCopy()
	}
}

func or[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

func orNew[T any](field **T, value T) {
	if *field == nil {
		*field = new(value)
	}
}
