// Package validate checks the fields that Berth reads, with the API server's
// paths and messages. Fields that it does not read are not checked.
package validate

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

var (
	metadataPath = field.NewPath("metadata")
	specPath     = field.NewPath("spec")
)

type checker struct{ errs field.ErrorList }

func (c *checker) add(errs ...*field.Error) { c.errs = append(c.errs, errs...) }

// invalid adds an error for each of a format check's complaints.
func (c *checker) invalid(path *field.Path, value any, complaints ...string) {
	for _, complaint := range complaints {
		c.add(field.Invalid(path, value, complaint))
	}
}

func (c *checker) err() error {
	if len(c.errs) == 0 {
		return nil
	}
	return c.errs.ToAggregate()
}

func oneOf[T ~string](c *checker, path *field.Path, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		c.add(field.NotSupported(path, value, allowed))
	}
}

// Name checks the name of a pod.
func Name(name string) error {
	var c checker
	c.name(name)
	return c.err()
}

// Pod checks all but the name of a pod that is being created.
func Pod(pod *corev1.Pod) error {
	var c checker
	c.namespaceAndLabels(pod)
	c.containersPresent(&pod.Spec)
	c.podSpec(&pod.Spec, specPath)
	return c.err()
}

// Stored checks an object on its way into the inventory. Pods and templates that
// an API server has accepted are trusted, since its rules have tightened over
// the years and a real cluster must always load.
func Stored(object manifest.Object) error {
	var c checker
	switch name := object.GetName(); object.(type) {
	case *policyv1.PodDisruptionBudget, *rbacv1.Role, *rbacv1.ClusterRole, *rbacv1.RoleBinding, *rbacv1.ClusterRoleBinding:
		c.invalid(metadataPath.Child("name"), name, content.IsPathSegmentName(name)...)
	case *storagev1.CSIDriver:
		c.name(strings.ToLower(name))
	default:
		c.name(name)
	}
	c.namespaceAndLabels(object)
	typed := object.GetCreationTimestamp().Time.IsZero()
	if template, path := manifest.Template(object); template != nil && typed {
		c.labels(template.Labels, field.NewPath(path, "metadata", "labels"))
		c.podSpec(&template.Spec, field.NewPath(path, "spec"))
	}
	switch o := object.(type) {
	case *corev1.Pod:
		if typed && o.Status.QOSClass == "" {
			c.podSpec(&o.Spec, specPath)
		}
	case *corev1.Node:
		c.taints(o.Spec.Taints, specPath.Child("taints"))
		c.notNegative(o.Status.Allocatable, field.NewPath("status", "allocatable"))
	case *corev1.Service:
		c.labels(o.Spec.Selector, specPath.Child("selector"))
	case *corev1.ResourceQuota:
		c.notNegative(o.Spec.Hard, specPath.Child("hard"))
	case *corev1.PersistentVolume:
		if a := o.Spec.NodeAffinity; a != nil && a.Required != nil && typed {
			c.nodeSelector(a.Required, specPath.Child("nodeAffinity", "required"))
		}
	case *corev1.PersistentVolumeClaim:
		c.notNegative(o.Spec.Resources.Requests, specPath.Child("resources", "requests"))
	case *storagev1.StorageClass:
		oneOf(&c, field.NewPath("volumeBindingMode"), *o.VolumeBindingMode, storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)
	case *policyv1.PodDisruptionBudget:
		if typed {
			c.labelSelector(o.Spec.Selector, specPath.Child("selector"))
		}
		c.budget(&o.Spec)
	case *networkingv1.NetworkPolicy:
		if typed {
			c.networkPolicy(&o.Spec)
		}
	}
	if typed {
		c.access(object)
	}
	c.controller(object)
	return c.err()
}

// Controller checks what a controller needs in order to make pods at all. The
// pods themselves are checked as they are made.
func Controller(object manifest.Object) error {
	var c checker
	c.name(object.GetName())
	c.namespaceAndLabels(object)
	c.controller(object)
	return c.err()
}

func (c *checker) controller(object manifest.Object) {
	var (
		selector *metav1.LabelSelector
		replicas *int32
	)
	switch o := object.(type) {
	case *appsv1.Deployment:
		selector, replicas = o.Spec.Selector, o.Spec.Replicas
	case *appsv1.ReplicaSet:
		selector, replicas = o.Spec.Selector, o.Spec.Replicas
	case *appsv1.StatefulSet:
		selector, replicas = o.Spec.Selector, o.Spec.Replicas
		if o.Spec.Ordinals != nil {
			c.count(&o.Spec.Ordinals.Start, specPath.Child("ordinals", "start"))
		}
	case *appsv1.DaemonSet:
		selector = o.Spec.Selector
	case *corev1.ReplicationController:
		selector, replicas = &metav1.LabelSelector{MatchLabels: o.Spec.Selector}, o.Spec.Replicas
	case *batchv1.Job:
		c.job(&o.Spec, specPath)
		return
	case *batchv1.CronJob:
		c.job(&o.Spec.JobTemplate.Spec, specPath.Child("jobTemplate", "spec"))
		return
	default:
		return
	}
	c.count(replicas, specPath.Child("replicas"))
	switch template, _ := manifest.Template(object); {
	case template == nil:
		c.add(field.Required(specPath.Child("template"), ""))
	case selector == nil || cluster.SelectorOf(selector).Everything():
		c.add(field.Required(specPath.Child("selector"), ""))
	case !cluster.SelectorOf(selector).Matches(template.Labels):
		c.invalid(specPath.Child("template", "metadata", "labels"), template.Labels, "`selector` does not match template `labels`")
	}
}

func (c *checker) job(spec *batchv1.JobSpec, path *field.Path) {
	c.count(spec.Parallelism, path.Child("parallelism"))
	c.count(spec.Completions, path.Child("completions"))
}

func (c *checker) count(n *int32, path *field.Path) {
	if n != nil && *n < 0 {
		c.invalid(path, *n, notNegative)
	}
}

func (c *checker) name(name string) {
	if !plain(name, false) {
		c.invalid(metadataPath.Child("name"), name, validation.IsDNS1123Subdomain(name)...)
	}
}

func (c *checker) namespaceAndLabels(object metav1.Object) {
	if namespace := object.GetNamespace(); namespace != "" && !plain(namespace, false) {
		c.invalid(metadataPath.Child("namespace"), namespace, validation.IsDNS1123Label(namespace)...)
	}
	c.labels(object.GetLabels(), labelsPath)
}

var labelsPath = metadataPath.Child("labels")

func (c *checker) labels(labels map[string]string, path *field.Path) {
	for key, value := range labels {
		if plainKey(key) && plain(value, true) {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(labels)) { // complain in a stable order
			c.labelKey(key, path)
			c.labelValue(labels[key], path)
		}
		return
	}
}

func (c *checker) labelKey(key string, path *field.Path) {
	if !plainKey(key) {
		c.add(metavalidation.ValidateLabelName(key, path)...)
	}
}

func (c *checker) labelValue(value string, path *field.Path) {
	if !plain(value, true) {
		c.invalid(path, value, validation.IsValidLabelValue(value)...)
	}
}

func (c *checker) labelSelector(selector *metav1.LabelSelector, path *field.Path) {
	if selector == nil {
		return
	}
	c.labels(selector.MatchLabels, path.Child("matchLabels"))
	for i, e := range selector.MatchExpressions {
		c.add(metavalidation.ValidateLabelSelectorRequirement(e, metavalidation.LabelSelectorValidationOptions{}, path.Child("matchExpressions").Index(i))...)
	}
}
