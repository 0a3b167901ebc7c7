package whatif

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// pod is one that the simulation has made or looked at.
type pod struct {
	workload.Member
	of     *controller // nil if it has none
	source manifest.Key
	story  *story // nil while nothing has happened to it

	spec     *workload.Pod      // for the scheduler
	decision *schedule.Decision // its latest
	priority int32
	bulk     float64 // zero unless the largest go last
	number   int     // in the order of asking, and then of deciding
	// misfit says that it is a rollout's new pod, and that no node would take it even if empty.
	misfit bool
	// hopelessIn is the batch in which no node would take it, whichever pods went.
	hopelessIn *schedule.Batch
}

// story is what the answer says of one pod and of those that take its place.
type story struct {
	path        string
	role        role
	first, last *pod
	// downSeconds is how long after its node fails the first is evicted.
	downSeconds int64
	// stuck says why the first stays on a failed node, if it does.
	stuck words.Text
}

type role int

const (
	inherited role = iota // the changes are not why it needs a node
	displaced
	created
)

// tell starts a pod's story, unless it has one.
func (sim *simulation) tell(p *pod, r role) {
	if p.story == nil {
		p.story = &story{path: p.Path, first: p, last: p}
		sim.stories = append(sim.stories, p.story)
	}
	if p.story.role == inherited {
		p.story.role = r
	}
	if r != inherited && p.of != nil {
		p.of.concerned = true
	}
}

// podOf returns the simulation's pod for one of the fork. Its controller is at work
// from then on, and may even have deleted it.
func (sim *simulation) podOf(stored *cluster.Pod) *pod {
	if p := sim.pods[stored.Path]; p != nil {
		return p
	}
	p := &pod{Member: workload.Member{Path: stored.Path, State: workload.StateOf(sim.s, stored), Pod: stored}, source: sim.Memo.Source(sim.s, stored)}
	sim.pods[p.Path] = p
	if stored.Controller.Kind != "" {
		p.of = sim.controllerOf(stored, p.source)
		p.of.begin()
	}
	return p
}

// move changes a pod's state, and tells all who keep count.
func (sim *simulation) move(p *pod, to workload.State) {
	from := p.State
	if from == to {
		return
	}
	p.State = to
	sim.countHealthy(p, from)
	if sim.watch != nil {
		sim.watch(p, from)
	}
	if p.of != nil {
		p.of.changed(p, from)
	}
}

// remove deletes a pod. On an unreachable node it gets no further than terminating.
func (sim *simulation) remove(p *pod, cause workload.Cause) {
	if !p.State.Live() {
		return
	}
	p.Cause = cause
	switch {
	case p.State == workload.Asked:
		p.Cause = workload.Retired
	case cause == workload.Retired:
		if p.of == nil || !p.of.rolls() {
			sim.Deleted = append(sim.Deleted, p.Path)
		}
	case sim.inheriting:
		sim.tell(p, inherited)
	case p.story == nil || p.story.first == p && p.Made == nil:
		sim.tell(p, displaced)
		sim.noteLocalData(p)
	}
	switch {
	case p.State == workload.Asked:
		sim.move(p, workload.Gone)
	case workload.Lingers(sim.s, p.Node()):
		sim.update(p, p.Pod.AsTerminating(sim.s))
		sim.freeQuota(p.Pod.Namespace)
		sim.move(p, workload.Terminating)
	default:
		sim.erase(p.Pod)
		sim.move(p, workload.Gone)
	}
}

func (sim *simulation) update(p *pod, next cluster.Pod) {
	sim.batch().Put(next)
	p.Pod = sim.s.Pod(next.Path)
}

// erase takes a pod out of the fork, with the claims that last only as long as it does.
func (sim *simulation) erase(stored *cluster.Pod) {
	sim.batch().Delete(stored.Path)
	sim.dropEphemeralClaims(stored)
	if len(stored.Claims) > 0 {
		sim.detached = append(sim.detached, stored)
	}
	sim.freeQuota(stored.Namespace)
}

func (sim *simulation) dropEphemeralClaims(stored *cluster.Pod) {
	for _, claim := range stored.Claims {
		if claim.Ephemeral {
			sim.batch().DeleteClaim(stored.Namespace, claim.NameFor(stored.Name()))
		}
	}
}

// sweep erases a pod that its controller counts as gone already.
func (sim *simulation) sweep(stored *cluster.Pod) {
	if stored.Controller.Kind != "" && !stored.Finished {
		sim.controllerOf(stored, sim.Memo.Source(sim.s, stored)).begin()
	}
	if sim.s.Pod(stored.Path) == stored {
		sim.erase(stored)
	}
}

// stepAside renames a pod that lingers, so that its successor can have its name.
func (sim *simulation) stepAside(p *pod) {
	name := p.Name() + "-old"
	for sim.taken(p.Pod.Namespace + "/" + name) {
		name += "-old"
	}
	sim.fork.PassClaims(p.Pod, name)
	sim.dropEphemeralClaims(p.Pod)
	sim.update(p, p.Pod.Named(name))
	sim.batch().Delete(p.Path)
	p.Path, sim.pods[p.Pod.Path] = p.Pod.Path, p
}

func (sim *simulation) taken(path string) bool {
	return sim.pods[path] != nil || sim.s.Pod(path) != nil
}

// tied reports whether a pod belongs to its node, and so never moves.
func tied(pod *cluster.Pod) bool {
	return workload.TraitsOf(pod.Controller.Kind).PerNode || mirrors(pod)
}

// mirrors reports whether a pod stands for one that its kubelet runs by itself,
// whatever the control plane does.
func mirrors(pod *cluster.Pod) bool {
	return pod.Controller.Kind == manifest.Node || pod.Annotation(corev1.MirrorPodAnnotationKey) != ""
}

func (sim *simulation) noteLocalData(p *pod) {
	if p.Node() == "" || tied(p.Pod) {
		return
	}
	var names []string
	for _, v := range p.Pod.Volumes() {
		local := v.EmptyDir != nil || v.HostPath != nil || v.Ephemeral != nil
		if v.PersistentVolumeClaim != nil {
			if claim := cluster.Get[*corev1.PersistentVolumeClaim](sim.s, p.Pod.Namespace, v.PersistentVolumeClaim.ClaimName); claim != nil {
				volume := cluster.Get[*corev1.PersistentVolume](sim.s, "", claim.Spec.VolumeName)
				local = volume != nil && (volume.Spec.Local != nil || volume.Spec.HostPath != nil)
			}
		}
		if local {
			names = append(names, v.Name)
		}
	}
	if names != nil {
		sim.LocalData = append(sim.LocalData, LocalData{p.Path, names})
	}
}

// object returns the pod as it was made, or as the inventory has it.
func (p *pod) object() *corev1.Pod {
	if p.spec == nil {
		p.spec = &workload.Pod{Name: p.Name(), Template: p.Pod.Object(), Source: p.source, Exists: true}
	}
	return p.spec.Template
}
