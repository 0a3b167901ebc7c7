// Package validate checks the fields that Berth reads, with the API server's
// paths and messages. Fields that it does not read are not checked.
package validate

import (
	"maps"
	"slices"
	"strings"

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
	"github.com/berthproject/berth/engine/internal/words"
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

// err quotes the complaints about an object.
func (c *checker) err(about manifest.Object) error {
	if len(c.errs) == 0 {
		return nil
	}
	return words.Errorf("%s", words.Quote(c.errs.ToAggregate().Error(), about))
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
	if len(c.errs) == 0 {
		return nil
	}
	return c.err(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// Pod checks all but the name of a pod that is being created.
func Pod(pod *corev1.Pod) error {
	var c checker
	c.namespaceAndLabels(pod)
	c.containersPresent(&pod.Spec)
	c.podSpec(&pod.Spec, specPath)
	return c.err(pod)
}

// Stored checks an object on its way into the inventory. Pods and templates that
// an API server has accepted are trusted, since its rules have tightened over
// the years and a real cluster must always load. more is what else was found.
func Stored(object manifest.Object, more ...*field.Error) error {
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
	c.devices(object)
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
	c.add(more...)
	return c.err(object)
}

// Metadata checks only an object's name, namespace and labels. more is what else was found.
func Metadata(object manifest.Object, more ...*field.Error) error {
	var c checker
	c.name(object.GetName())
	c.namespaceAndLabels(object)
	c.add(more...)
	return c.err(object)
}

// Selecting checks a controller that finds its pods by a selector.
func Selecting(object manifest.Object) field.ErrorList {
	c, selector := checker{Count(manifest.Replicas(object), specPath.Child("replicas"))}, manifest.Selector(object)
	switch template, _ := manifest.Template(object); {
	case template == nil:
		c.add(field.Required(specPath.Child("template"), ""))
	case selector == nil || cluster.SelectorOf(selector).Everything():
		c.add(field.Required(specPath.Child("selector"), ""))
	case !cluster.SelectorOf(selector).Matches(template.Labels):
		c.invalid(specPath.Child("template", "metadata", "labels"), template.Labels, "`selector` does not match template `labels`")
	}
	return c.errs
}

// Count checks a number of pods, which may be unset.
func Count(n *int32, path *field.Path) field.ErrorList {
	if n != nil && *n < 0 {
		return field.ErrorList{field.Invalid(path, *n, notNegative)}
	}
	return nil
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
