package live

import (
	"cmp"
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// Cluster is one site's objects at one moment, by name. They are the cache's, and must not be changed.
type Cluster struct {
	Nodes        []*corev1.Node
	Deployments  []*appsv1.Deployment
	ReplicaSets  []*appsv1.ReplicaSet
	StatefulSets []*appsv1.StatefulSet
	DaemonSets   []*appsv1.DaemonSet
	Revisions    []*appsv1.ControllerRevision
	Jobs         []*batchv1.Job
	Pods         []*corev1.Pod
	Budgets      []*policyv1.PodDisruptionBudget
	Quotas       []*corev1.ResourceQuota
	Claims       []*corev1.PersistentVolumeClaim
	Volumes      []*corev1.PersistentVolume
	Attachments  []*storagev1.VolumeAttachment

	all []object
}

type object interface {
	metav1.Object
	runtime.Object
}

// informers are in an order in which objects can be deleted.
func (s *Stage) informers() []cache.SharedIndexInformer {
	core, apps := s.caches.Core().V1(), s.caches.Apps().V1()
	return []cache.SharedIndexInformer{
		apps.Deployments().Informer(), apps.ReplicaSets().Informer(), apps.StatefulSets().Informer(),
		apps.DaemonSets().Informer(), apps.ControllerRevisions().Informer(), s.caches.Batch().V1().Jobs().Informer(),
		core.Pods().Informer(), s.caches.Policy().V1().PodDisruptionBudgets().Informer(), core.ResourceQuotas().Informer(),
		core.PersistentVolumeClaims().Informer(), core.PersistentVolumes().Informer(), s.caches.Storage().V1().VolumeAttachments().Informer(),
		core.Nodes().Informer(),
	}
}

const bySite = "site"

func siteOf(item any) ([]string, error) {
	o := item.(object)
	name := o.GetName()
	if attachment, ok := o.(*storagev1.VolumeAttachment); ok {
		name = attachment.Spec.NodeName
	}
	prefix, _, _ := strings.Cut(name, "-")
	return []string{cmp.Or(o.GetNamespace(), prefix)}, nil
}

// watch fills the caches that look reads.
func (s *Stage) watch(ctx context.Context) error {
	for _, informer := range s.informers() {
		if err := informer.AddIndexers(cache.Indexers{bySite: siteOf}); err != nil {
			return err
		}
		s.indexes = append(s.indexes, informer.GetIndexer())
	}
	s.caches.Start(ctx.Done())
	s.caches.WaitForCacheSync(ctx.Done())
	return ctx.Err()
}

func (s *Stage) look(site scenario.Site) *Cluster {
	c := new(Cluster)
	for _, index := range s.indexes {
		items, _ := index.ByIndex(bySite, string(site)) // it fails only for an index that is not there
		slices.SortFunc(items, func(a, b any) int { return cmp.Compare(a.(object).GetName(), b.(object).GetName()) })
		for _, item := range items {
			c.all = append(c.all, item.(object))
		}
	}
	sift(c, &c.Nodes)
	sift(c, &c.Deployments)
	sift(c, &c.ReplicaSets)
	sift(c, &c.StatefulSets)
	sift(c, &c.DaemonSets)
	sift(c, &c.Revisions)
	sift(c, &c.Jobs)
	sift(c, &c.Pods)
	sift(c, &c.Budgets)
	sift(c, &c.Quotas)
	sift(c, &c.Claims)
	sift(c, &c.Volumes)
	sift(c, &c.Attachments)
	return c
}

func sift[T object](c *Cluster, list *[]T) {
	for _, o := range c.all {
		if typed, ok := o.(T); ok {
			*list = append(*list, typed)
		}
	}
}

// Named returns the object of a name, or nil.
func Named[T metav1.Object](objects []T, name string) (found T) {
	if i := slices.IndexFunc(objects, func(o T) bool { return o.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return found
}

// Where returns the items that pass a test, in a new list.
func Where[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

// PodsOf returns a workload's pods, in any state.
func (c *Cluster) PodsOf(workload string) []*corev1.Pod {
	return Where(c.Pods, func(pod *corev1.Pod) bool { return pod.Labels[scenario.WorkloadLabel] == workload })
}

func (c *Cluster) ownedBy(owner metav1.Object) []*corev1.Pod {
	return Where(c.Pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, owner) })
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return &pod.Status.Conditions[i]
	}
	return nil
}

func isReady(pod *corev1.Pod) bool {
	ready := condition(pod, corev1.PodReady)
	return ready != nil && ready.Status == corev1.ConditionTrue
}

func isFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsActive reports whether a pod is neither finished nor being deleted.
func IsActive(pod *corev1.Pod) bool { return !isFinished(pod) && pod.DeletionTimestamp == nil }

// IsDead reports whether a node has failed.
func IsDead(node *corev1.Node) bool { return node.Status.Conditions[0].Status != corev1.ConditionTrue }

// HasTaint reports whether a node has a taint of a key and an effect.
func HasTaint(node *corev1.Node, key string, effect corev1.TaintEffect) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key && t.Effect == effect })
}
