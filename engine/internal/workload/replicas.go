package workload

import (
	"cmp"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

func (c *controller) deployment(d *appsv1.Deployment) ([]Pod, error) {
	// A ReplicaSet's name is its Deployment's and a hash, so pods can be traced
	// even in an inventory that has no ReplicaSets.
	selector := cluster.SelectorOf(d.Spec.Selector)
	m := c.members(func(pod *cluster.Shape) bool {
		return pod.Controller.Kind == "ReplicaSet" &&
			(pod.Controller.Name == d.Name+"-"+pod.Labels[hashLabel] || selector.Matches(pod.Labels) && c.controls(pod.Controller.Name))
	})
	hash, changed := c.templateHash(d, m)

	// Default spreading reads the selector of the pod's ReplicaSet.
	owner := cluster.Controller{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: d.Name + "-" + hash}
	if cluster.Get[*appsv1.ReplicaSet](c.s, d.Namespace, owner.Name) == nil {
		set := &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: owner.Name, OwnerReferences: []metav1.OwnerReference{
				*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment")),
			}},
			Spec: appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector.DeepCopy(), Template: d.Spec.Template},
		}
		metav1.AddLabelToSelector(set.Spec.Selector, hashLabel, hash)
		c.fork.PutObject(set)
	}
	return c.fill(c.wanted(*d.Spec.Replicas), m, changed, c.newPod(owner, map[string]string{hashLabel: hash}))
}

// controls reports whether a ReplicaSet names the Deployment as its controller.
func (c *controller) controls(replicaSet string) bool {
	set := cluster.Get[*appsv1.ReplicaSet](c.s, c.object.GetNamespace(), replicaSet)
	if set == nil {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(set)
	return owner != nil && owner.Kind == "Deployment" && owner.Name == c.object.GetName()
}

// templateHash returns the pod-template-hash of a Deployment's new pods, and
// whether they would be of another template than the pods that it has.
func (c *controller) templateHash(d *appsv1.Deployment, m members) (hash string, changed bool) {
	own, prefix := digest(d), d.Namespace+"/"+d.Name+"-"
	// After `kubectl rollout restart` several sets match, and the latest has the pods.
	var latest, matching *appsv1.ReplicaSet
	for record := range c.s.Records("ReplicaSet", prefix) {
		if !strings.HasPrefix(record.Key.Path(), prefix) {
			break
		}
		set := c.s.Object(record.Key).(*appsv1.ReplicaSet)
		if set.Name != d.Name+"-"+set.Spec.Template.Labels[hashLabel] {
			continue
		}
		if latest = later(latest, set); digest(set) == own {
			matching = later(matching, set)
		}
	}
	changed = c.changed() || c.before == nil && matching != latest
	switch {
	case matching != nil:
		return matching.Spec.Template.Labels[hashLabel], changed
	case changed || len(m.shapes) == 0:
		return own, changed
	}
	return cmp.Or(m.shapes[0].Labels[hashLabel], own), false // nothing says that the template has changed
}

// later returns the ReplicaSet that its Deployment rolled out last. a may be nil.
func later(a, b *appsv1.ReplicaSet) *appsv1.ReplicaSet {
	revision := func(set *appsv1.ReplicaSet) int {
		n, _ := strconv.Atoi(set.Annotations["deployment.kubernetes.io/revision"]) // none counts as 0
		return n
	}
	if a == nil || cmp.Or(cmp.Compare(revision(b), revision(a)), cmp.Compare(*b.Spec.Replicas, *a.Spec.Replicas)) > 0 {
		return b
	}
	return a
}

func (c *controller) replicationController(rc *corev1.ReplicationController) ([]Pod, error) {
	return c.replicaSet(rc.Spec.Replicas, cluster.SelectorOf(&metav1.LabelSelector{MatchLabels: rc.Spec.Selector}))
}

// replicaSet counts the bare pods that the set would adopt as its own.
func (c *controller) replicaSet(replicas *int32, selector cluster.Selector) ([]Pod, error) {
	owner := c.asOwner("v1")
	if manifest.KindOf(c.object) == "ReplicaSet" {
		owner = c.asOwner("apps/v1")
	}
	m := c.members(func(pod *cluster.Shape) bool {
		return (pod.Controller == owner || pod.Controller == cluster.Controller{}) && selector.Matches(pod.Labels)
	})
	return c.fill(c.wanted(*replicas), m, c.changed(), c.newPod(owner, nil))
}
