package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// tree is an object as JSON has it, but that some values are hidden.
type tree = map[string]any

// hidden stands for a value that Berth does not have, and names it.
type hidden string

const (
	hiddenName hidden = "the pod's name"
	hiddenUser hidden = "the requesting user"
	hiddenPart hidden = "the whole of an object"
)

// view is a request as expressions see it.
type view struct {
	// served is the object as the API server would have it, but for what is hidden.
	served                             manifest.Object
	object, old, attributes, namespace any
}

// show makes it a view of an object, which it takes over.
func (v *view) show(object manifest.Object) {
	object.GetObjectKind().SetGroupVersionKind(kindOf(object))
	t := treeOf(object)
	hide(t, "", "status metadata.uid metadata.generation metadata.creationTimestamp metadata.ownerReferences.uid")
	if manifest.KindOf(object) == manifest.Pod {
		hide(t, "", "metadata.generateName metadata.finalizers")
		t["metadata"].(tree)["name"] = nameOf(object)
	}
	v.served, v.object = object, t
}

func nameOf(object manifest.Object) any {
	if object.GetName() == "" {
		return hiddenName
	}
	return object.GetName()
}

func (r *Request) viewOf(object manifest.Object) *view {
	v, resource, kind := new(view), manifest.KindOf(object).Resource(), kindOf(object)
	object = object.DeepCopyObject().(manifest.Object)
	if pod, isPod := object.(*corev1.Pod); isPod {
		complete(r.Cluster, pod)
	}
	if v.show(object); r.Old != nil {
		v.old = storedTree(r.Old)
	}

	kindTree := tree{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}
	resourceTree := tree{"group": resource.Group, "version": resource.Version, "resource": resource.Resource}
	v.attributes = tree{
		"kind": kindTree, "requestKind": kindTree, "resource": resourceTree, "requestResource": resourceTree,
		"name": nameOf(object), "namespace": object.GetNamespace(), "operation": string(r.operation()), "dryRun": false,
		"userInfo": hiddenUser, "options": hidden("the request's options"),
	}

	const unlisted hidden = "the Namespace"
	v.namespace = tree{"spec": unlisted, "status": unlisted, "metadata": tree{"name": object.GetNamespace(), "labels": unlisted, "annotations": unlisted}}
	if namespace := cluster.Get[*corev1.Namespace](r.Cluster, "", object.GetNamespace()); namespace != nil {
		v.namespace = storedTree(namespace)
	}
	return v
}

func kindOf(object manifest.Object) schema.GroupVersionKind {
	kind := manifest.KindOf(object)
	return kind.Resource().GroupVersion().WithKind(kind.Name())
}

// The fields that manifest.Normalize removes from a container, and those that an API server
// fills in and it does not. Paths pass through lists.
const (
	secretFields = `env command args
		livenessProbe.exec.command livenessProbe.httpGet.httpHeaders readinessProbe.exec.command readinessProbe.httpGet.httpHeaders
		startupProbe.exec.command startupProbe.httpGet.httpHeaders lifecycle.postStart.exec.command lifecycle.postStart.httpGet.httpHeaders
		lifecycle.preStop.exec.command lifecycle.preStop.httpGet.httpHeaders`
	controllerDefaults = `selector revisionHistoryLimit progressDeadlineSeconds podManagementPolicy persistentVolumeClaimRetentionPolicy
		strategy.type strategy.rollingUpdate strategy.rollingUpdate.maxSurge strategy.rollingUpdate.maxUnavailable
		updateStrategy.type updateStrategy.rollingUpdate updateStrategy.rollingUpdate.partition
		updateStrategy.rollingUpdate.maxSurge updateStrategy.rollingUpdate.maxUnavailable volumeClaimTemplates.spec.volumeMode
		backoffLimit completionMode manualSelector podReplacementPolicy suspend
		concurrencyPolicy successfulJobsHistoryLimit failedJobsHistoryLimit`
)

// treeOf hides what Berth keeps of no object, and leaves out its own annotations.
func treeOf(object manifest.Object) tree {
	t, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		panic("an API type does not convert: " + err.Error())
	}
	t["apiVersion"], t["kind"] = kindOf(object).ToAPIVersionAndKind()
	hide(t, "", "metadata.resourceVersion metadata.managedFields")
	template, path := manifest.Template(object)
	switch {
	case manifest.KindOf(object).IsCustom(): // its secrets, and its schema's defaults, could be anywhere
		t["spec"] = hidden("a custom resource's spec")
		return t
	case template != nil:
		path += "."
		hideUnset(t, "spec.", controllerDefaults)
	case manifest.KindOf(object) == manifest.Pod:
		hideUnset(t, "spec.", "imagePullSecrets") // it gets its ServiceAccount's
	default:
		return t
	}
	hide(t, path+"spec.containers.", secretFields)
	hide(t, path+"spec.initContainers.", secretFields)
	for _, at := range [...]string{"", path} {
		visit(t, at+"metadata.annotations", func(metadata tree, key string) {
			annotations, _ := metadata[key].(tree)
			if maps.DeleteFunc(annotations, func(key string, _ any) bool { return strings.HasPrefix(key, "berth/") }); len(annotations) == 0 {
				delete(metadata, key)
			}
		})
	}
	return t
}

// storedTree is for an object of the inventory, of whose status the mirror keeps little.
func storedTree(object manifest.Object) tree {
	t := treeOf(object)
	hide(t, "", "status metadata.generation")
	if manifest.KindOf(object) == "ServiceAccount" {
		hide(t, "", "secrets imagePullSecrets")
	}
	return t
}

func hide(t tree, prefix, paths string) {
	for path := range strings.FieldsSeq(paths) {
		visit(t, prefix+path, func(parent tree, key string) { parent[key] = hidden(path) })
	}
}

func hideUnset(t tree, prefix, paths string) {
	for path := range strings.FieldsSeq(paths) {
		visit(t, prefix+path, func(parent tree, key string) {
			if parent[key] == nil {
				parent[key] = hidden(prefix + path + " as the API server fills it in")
			}
		})
	}
}

// visit finds each place where a path ends, whether or not that last field is set.
func visit(value any, path string, do func(parent tree, key string)) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			visit(item, path, do)
		}
	case tree:
		if key, rest, deeper := strings.Cut(path, "."); deeper {
			visit(v[key], rest, do)
		} else {
			do(v, key)
		}
	}
}

// namesCopy reports whether an expression names an annotation of kubectl's that Berth drops.
func namesCopy(expression string) bool {
	return strings.Contains(expression, corev1.LastAppliedConfigAnnotation) || strings.Contains(expression, "kubernetes.io/change-cause")
}

// withCopies hides all of an object's annotations from a program that names such a one.
func (p *program) withCopies(object any) any {
	t, exists := object.(tree)
	if !exists || !p.readsCopies {
		return object
	}
	metadata := maps.Clone(t["metadata"].(tree))
	t = maps.Clone(t)
	t["metadata"], metadata["annotations"] = metadata, hidden("an annotation of kubectl's")
	return t
}

// complete adds what every API server does and no placement depends on, above all the
// ServiceAccount's token: a policy may count on each pod having a volume.
func complete(s *cluster.Snapshot, pod *corev1.Pod) {
	const (
		volume = "kube-api-access-00000"
		folder = "/var/run/secrets/kubernetes.io/serviceaccount"
	)
	spec := &pod.Spec
	spec.EnableServiceLinks = cmp.Or(spec.EnableServiceLinks, new(true))
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, "default")
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	account := cmp.Or(cluster.Get[*corev1.ServiceAccount](s, pod.Namespace, spec.ServiceAccountName), new(corev1.ServiceAccount))
	if !ptr.Deref(cmp.Or(spec.AutomountServiceAccountToken, account.AutomountServiceAccountToken), true) {
		return
	}
	mounted := false
	for c := range manifest.Containers(spec) {
		if !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == folder }) {
			c.VolumeMounts, mounted = append(c.VolumeMounts, corev1.VolumeMount{Name: volume, ReadOnly: true, MountPath: folder}), true
		}
	}
	if !mounted || slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume }) {
		return
	}
	token := &corev1.ProjectedVolumeSource{DefaultMode: new(corev1.ProjectedVolumeSourceDefaultMode), Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
		{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}, Items: []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
		}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
			{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
		}}},
	}}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{Projected: token}})
}
