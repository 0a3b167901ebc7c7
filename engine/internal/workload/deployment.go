package workload

import (
	"cmp"
	"slices"
	"strconv"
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
	name, hashed := strings.CutSuffix(pod.Controller.Name, "-"+pod.Labels[hashLabel])
	return manifest.Key{Kind: "Deployment", Namespace: pod.Namespace, Name: name}, hashed && pod.Controller.Kind == "ReplicaSet"
}

func (c deployment) Surge() (extra, unavailable int) {
	if c.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return 0, 0
	}
	return fenceposts(c.d)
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
		set := &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: owner.Name, OwnerReferences: []metav1.OwnerReference{
				*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment")),
			}},
			Spec: appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector.DeepCopy(), Template: d.Spec.Template},
		}
		metav1.AddLabelToSelector(set.Spec.Selector, hashLabel, hash)
		e.fork.PutObject(set)
	}
	return e.fill(e.wanted(*d.Spec.Replicas), m, changed, newPod(e.Object, owner, map[string]string{hashLabel: hash}))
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
	revision := func(set *appsv1.ReplicaSet) int {
		n, _ := strconv.Atoi(set.Annotations["deployment.kubernetes.io/revision"]) // none counts as 0
		return n
	}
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

func (c deployment) Roll(r *Rollout) error {
	d := c.d
	if err := checkDeployment(d.Spec.Strategy); err != nil {
		return words.Errorf("%s: spec.strategy: %w", manifest.KeyOf(d), err)
	}
	next, err := r.divide(d)
	if err != nil {
		return err
	}
	r.Start()
	wanted := int(*d.Spec.Replicas)
	surge, unavailable := fenceposts(d)
	if d.Spec.Paused {
		r.Warn(words.Say("it is paused, so this is what resuming it would do"))
	}
	r.warnOfUnready(r.Updated)
	r.trim(wanted)
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		surge, unavailable = 0, wanted
		for len(r.Old) > 0 {
			r.Retire(r.Old[len(r.Old)-1])
		}
	} else if len(r.Old) > 0 {
		r.warnOfSkew(&d.Spec.Template.Spec)
	}

	ready := count(r.Updated, healthy)
	for r.Yield() == nil {
		for busy := true; busy; {
			asked := len(r.Updated) + len(r.Waiting)
			for more := min(wanted-asked, wanted+surge-asked-len(r.Old)); more > 0; more-- {
				r.Waiting = append(r.Waiting, next())
			}
			r.Schedule()

			// Old pods go while enough are available, and unhealthy ones while the
			// new pods that are not ready leave room for it.
			available := ready + count(r.Old, healthy)
			spare := len(r.Old) + ready - (wanted - unavailable)
			busy = false
			if spare <= 0 {
				break
			}
			sortForDeletion(r.Old, slices.Concat(r.Old, r.Updated))
			for _, pod := range slices.Clone(r.Old) {
				if spare <= 0 || healthy(pod) && available <= wanted-unavailable {
					break
				}
				spare, busy = spare-1, true
				if healthy(pod) {
					available--
				}
				r.Retire(pod)
			}
		}
		if !r.EndStep() && ready == len(r.Updated) {
			break
		}
		ready = len(r.Updated)
	}
	return r.Yield()
}

// trim deletes the new pods that a rollout under way has beyond the replicas wanted.
func (r *Rollout) trim(wanted int) {
	sortForDeletion(r.Updated, slices.Concat(r.Old, r.Updated))
	for len(r.Updated) > wanted {
		pod := r.Updated[0]
		r.Old, r.Updated = append(r.Old, pod), r.Updated[1:]
		r.Retire(pod)
	}
}

// divide sorts a Deployment's pods into old and updated, and returns a supply of
// new ones. If all are of its template already, the rollout is a restart.
func (r *Rollout) divide(d *appsv1.Deployment) (next func() Pod, err error) {
	members := Members(r.Fork.View(), d)
	probe, err := Supply(r.Fork.Freeze().Fork(), Subject{Object: d})
	if err != nil {
		return nil, err
	}
	hash := probe().Template.Labels[hashLabel]
	for _, pod := range members {
		if pod.Labels[hashLabel] != hash {
			r.Old = append(r.Old, pod)
		} else if pod.Node != "" { // one that is pending is made again
			r.Updated = append(r.Updated, pod)
		}
	}
	subject, before := Subject{Object: d}, cluster.Get[*appsv1.Deployment](r.Fork.View(), d.Namespace, d.Name)
	if len(r.Old) == 0 && len(members) > 0 {
		if before != nil {
			r.Warn(unchanged)
		} else {
			r.Warn(words.Say("the inventory has its pods but not the Deployment, so all are taken to be old"))
		}
		r.Old, r.Updated, subject = members, nil, Subject{Object: Restarted(d), Edited: true}
	}
	if before != nil && len(members) > 0 && *before.Spec.Replicas < *d.Spec.Replicas {
		r.Warn(words.Say("its replicas rise too: the controller first adds pods of the old template, which these steps leave out"))
	}
	next, err = Supply(r.Fork, subject)
	// Supply takes pending pods away, but old ones use up surge and quota until their turn.
	for _, pod := range r.Old {
		if pod.Node == "" {
			r.Fork.PutPod(*pod)
		}
	}
	return next, err
}

func healthy(pod *cluster.Pod) bool { return pod.Node != "" && !pod.Unready }

func count(pods []*cluster.Pod, test func(*cluster.Pod) bool) (n int) {
	for _, pod := range pods {
		if test(pod) {
			n++
		}
	}
	return n
}

// warnOfSkew points out hard constraints that count old pods beside new ones. The
// end then depends on which old pods go first, which is partly chance.
func (r *Rollout) warnOfSkew(spec *corev1.PodSpec) {
	for _, c := range spec.TopologySpreadConstraints {
		selector := cluster.SelectorOf(c.LabelSelector)
		countsOld := slices.ContainsFunc(r.Old, func(p *cluster.Pod) bool { return selector.Matches(p.Labels) })
		if c.WhenUnsatisfiable == corev1.DoNotSchedule && countsOld && !slices.Contains(c.MatchLabelKeys, hashLabel) {
			r.Warn(words.Say("the spread over %s counts old pods too, so a real rollout can end outside maxSkew; matchLabelKeys: [%s] prevents that", words.Key(c.TopologyKey), words.Plain(hashLabel)))
		}
	}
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
