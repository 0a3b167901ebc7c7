package workload

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

var deploymentKind = kind{Traits{Scales: true, Rolls: true, Through: "ReplicaSet"}, func(o manifest.Object) Controller {
	return deployment{templated{o}, o.(*appsv1.Deployment)}
}}

type deployment struct {
	templated
	d *appsv1.Deployment
}

func (c deployment) Sample() *corev1.Pod {
	return newPod(c.d, refTo(c.d), map[string]string{hashLabel: digest(c.d)})
}

// ImpliedOwner returns the Deployment that a pod seems to be of, for an inventory that
// has no ReplicaSets: such a set's name is its Deployment's and a hash.
func ImpliedOwner(pod *cluster.Shape) (owner manifest.Key, implied bool) {
	return impliedOwner(pod.Owner(), pod.Labels[hashLabel])
}

func impliedOwner(set manifest.Key, hash string) (owner manifest.Key, implied bool) {
	name, hashed := strings.CutSuffix(set.Name, "-"+hash)
	return manifest.Key{Kind: "Deployment", Namespace: set.Namespace, Name: name}, hashed && set.Kind == "ReplicaSet"
}

// made goes by the images, for an inventory that lacks the pod's ReplicaSet.
func (c deployment) made(_ *cluster.Snapshot, pod *cluster.Pod) bool {
	live := pod.Object().Spec.Containers
	return !slices.ContainsFunc(c.d.Spec.Template.Spec.Containers, func(own corev1.Container) bool {
		return !slices.ContainsFunc(live, func(other corev1.Container) bool { return other.Name == own.Name && other.Image == own.Image })
	})
}

func (c deployment) frozenField(before manifest.Object) words.Plain { return c.frozenSelector(before) }

func (c deployment) Surge() (extra, unavailable int) {
	if c.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return 0, 0
	}
	return fenceposts(c.d)
}

// MakingWay reports whether a workload's rollout replaces its pods by itself, and returns any
// remedy that it needs to stop an old one while so many are missing already.
func MakingWay(object manifest.Object, missing int) (remedy Remedy, rolls bool) {
	d, rolls := object.(*appsv1.Deployment)
	if !rolls {
		return Remedy{}, false
	}
	if extra, unavailable := Of(d).Surge(); extra+unavailable == 0 || unavailable > missing {
		return Remedy{}, true
	}
	return Remedy{words.Say("set maxUnavailable %d", missing+1), func(o manifest.Object) {
		strategy := &o.(*appsv1.Deployment).Spec.Strategy
		strategy.RollingUpdate = cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		strategy.RollingUpdate.MaxUnavailable = pods(int32(missing + 1))
	}}, true
}

func (deployment) Remedies() []Remedy {
	rolling := func(surge, unavailable int32) func(manifest.Object) {
		return func(o manifest.Object) {
			o.(*appsv1.Deployment).Spec.Strategy = appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: pods(surge), MaxUnavailable: pods(unavailable)},
			}
		}
	}
	return []Remedy{
		{words.Say("add matchLabelKeys: [pod-template-hash] to its hard anti-affinity and spread, so that new pods disregard old ones"), byRevision},
		{words.Say("set maxSurge 1 and maxUnavailable 0: one extra pod at a time"), rolling(1, 0)},
		{oldPodFirst, rolling(0, 1)},
		{words.Say("use the Recreate strategy: all old pods go first, which is an outage"), func(o manifest.Object) {
			o.(*appsv1.Deployment).Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		}},
	}
}

func (c deployment) lacking(e *expansion) ([]Pod, error) {
	d := c.d
	// A ReplicaSet's name is its Deployment's and a hash, so pods can be traced
	// even in an inventory that has no ReplicaSets.
	selector := cluster.SelectorOf(d.Spec.Selector)
	m := e.members(func(pod *cluster.Shape) bool {
		return pod.Controller.Kind == "ReplicaSet" &&
			(pod.Controller.Name == d.Name+"-"+pod.Labels[hashLabel] || selector.Matches(pod.Labels) && e.controls(pod.Controller.Name))
	})
	hash, changed := e.templateHash(d, m)

	// Default spreading reads the selector of the pod's ReplicaSet.
	owner := cluster.ControllerRef{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: d.Name + "-" + hash}
	if cluster.Get[*appsv1.ReplicaSet](e.s, d.Namespace, owner.Name) == nil {
		e.fork.PutObject(newReplicaSet(d, hash))
	}
	return e.fill(e.wanted(*d.Spec.Replicas), m, changed, newPod(e.Object, owner, map[string]string{hashLabel: hash}))
}

func newReplicaSet(d *appsv1.Deployment, hash string) *appsv1.ReplicaSet {
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name + "-" + hash, OwnerReferences: []metav1.OwnerReference{
			*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment")),
		}},
		Spec: appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector.DeepCopy(), Template: *d.Spec.Template.DeepCopy()},
	}
	metav1.AddLabelToSelector(set.Spec.Selector, hashLabel, hash)
	metav1.SetMetaDataLabel(&set.Spec.Template.ObjectMeta, hashLabel, hash)
	return set
}

// controls reports whether a ReplicaSet names the Deployment as its controller.
func (e *expansion) controls(replicaSet string) bool {
	set := cluster.Get[*appsv1.ReplicaSet](e.s, e.Object.GetNamespace(), replicaSet)
	if set == nil {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(set)
	return owner != nil && owner.Kind == "Deployment" && owner.Name == e.Object.GetName()
}

// templateHash returns the pod-template-hash of a Deployment's new pods, and
// whether they would be of another template than the pods that it has.
func (e *expansion) templateHash(d *appsv1.Deployment, m members) (hash string, changed bool) {
	own, prefix := digest(d), d.Namespace+"/"+d.Name+"-"
	// After `kubectl rollout restart` several sets match, and the latest has the pods.
	var latest, matching *appsv1.ReplicaSet
	for record := range e.s.Records("ReplicaSet", prefix) {
		if !strings.HasPrefix(record.Key.Path(), prefix) {
			break
		}
		set := e.s.Object(record.Key).(*appsv1.ReplicaSet)
		if set.Name != d.Name+"-"+set.Spec.Template.Labels[hashLabel] {
			continue
		}
		latest = later(latest, set)
		if digest(set) == own {
			matching = later(matching, set)
		}
	}
	changed = e.changed() || e.before == nil && matching != latest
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
	revision := func(set *appsv1.ReplicaSet) int { return annotated(set, revisionAnnotation, 0) }
	if a == nil || cmp.Or(cmp.Compare(revision(b), revision(a)), cmp.Compare(*b.Spec.Replicas, *a.Spec.Replicas)) > 0 {
		return b
	}
	return a
}

// fenceposts rounds as the controller does: the surge up, the unavailable down,
// and never both to nothing.
func fenceposts(d *appsv1.Deployment) (surge, unavailable int) {
	limits, replicas := ptr.Deref(d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), int(*d.Spec.Replicas)
	surge, unavailable = Scaled(limits.MaxSurge, "25%", replicas, true), Scaled(limits.MaxUnavailable, "25%", replicas, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, replicas)
}

func byRevision(object manifest.Object) {
	template, _ := manifest.Template(object)
	add := func(keys *[]string) {
		if !slices.Contains(*keys, hashLabel) {
			*keys = append(*keys, hashLabel)
		}
	}
	for i := range template.Spec.TopologySpreadConstraints {
		if c := &template.Spec.TopologySpreadConstraints[i]; c.WhenUnsatisfiable == corev1.DoNotSchedule {
			add(&c.MatchLabelKeys)
		}
	}
	if affinity := template.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for i := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			add(&affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[i].MatchLabelKeys)
		}
	}
}

func checkDeployment(s appsv1.DeploymentStrategy) error {
	limits := ptr.Deref(s.RollingUpdate, appsv1.RollingUpdateDeployment{})
	err := cmp.Or(checkType(string(s.Type), "Recreate", s.RollingUpdate != nil),
		checkLimit("maxSurge", limits.MaxSurge, false), checkLimit("maxUnavailable", limits.MaxUnavailable, true))
	if err == nil && isZero(limits.MaxSurge, "25%") && isZero(limits.MaxUnavailable, "25%") {
		return errNoProgress
	}
	return err
}
