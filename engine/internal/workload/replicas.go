package workload

import (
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
	m := c.members(func(pod *cluster.Shape) bool {
		return pod.Controller.Kind == "ReplicaSet" && pod.Controller.Name == d.Name+"-"+pod.Labels[hashLabel]
	})
	hash, changed := c.templateHash(d, m)

	// Default spreading reads the selector of the pod's ReplicaSet.
	owner := cluster.Controller{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: d.Name + "-" + hash}
	if cluster.Get[*appsv1.ReplicaSet](c.s, d.Namespace, owner.Name) == nil {
		set := &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: owner.Name},
			Spec:       appsv1.ReplicaSetSpec{Selector: d.Spec.Selector.DeepCopy(), Template: d.Spec.Template},
		}
		metav1.AddLabelToSelector(set.Spec.Selector, hashLabel, hash)
		c.fork.PutObject(set)
	}
	return c.fill(c.wanted(*d.Spec.Replicas), m, changed, c.newPod(owner, map[string]string{hashLabel: hash}))
}

// templateHash returns the pod-template-hash of a Deployment's new pods, and
// whether they would be of another template than the pods that it has.
func (c *controller) templateHash(d *appsv1.Deployment, m members) (hash string, changed bool) {
	own, changed, prefix := digest(d), c.changed(), d.Namespace+"/"+d.Name+"-"
	for record := range c.s.Records("ReplicaSet", prefix) {
		if !strings.HasPrefix(record.Key.Path(), prefix) {
			break
		}
		set := c.s.Object(record.Key).(*appsv1.ReplicaSet)
		hash := set.Spec.Template.Labels[hashLabel]
		if set.Name != d.Name+"-"+hash {
			continue
		}
		if digest(set) == own {
			return hash, c.changed()
		}
		changed = changed || c.before == nil
	}
	if changed || len(m.shapes) == 0 {
		return own, changed
	}
	return m.shapes[0].Labels[hashLabel], false // nothing says that the template has changed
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
