package whatif

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// World is what a simulation starts from.
type World struct {
	Base    *cluster.Snapshot
	Options schedule.Options
	// Write puts and deletes records as the inventory does.
	Write func(*cluster.Fork, []manifest.Record) error
}

// Result is what came of some changes.
type Result struct {
	Effects
	Aftermath
}

// Effects are what some changes did. Pods are "namespace/name".
type Effects struct {
	// Displaced has a decision for the successor of each pod that must move, under
	// the old name. Created has one for each new pod, and Unblocked for each
	// pending pod that now has a node.
	Displaced, Created, Unblocked []schedule.Decision
	Lost                          []string // they have no controller to replace them
	Stuck                         []string // they tolerate staying on a failed node for ever
	Deleted                       []string // as was asked
	LocalData                     []LocalData
	Evictions                     []Eviction
	Budgets                       []Budget
	Rollouts                      []*Rollout
	Notes                         []string
}

// Aftermath is what the engine needs to explain an answer. It is kept apart from
// the answer, all of whose fields outsiders can reach.
type Aftermath struct {
	// Failures are the pods that get no node.
	Failures []Failure
	// After is the cluster when all has settled.
	After *cluster.Snapshot
}

// LocalData is the volumes whose content a moving pod leaves behind.
type LocalData struct {
	Pod     string
	Volumes []string
}

// Failure is a pod that gets no node, with enough to ask about it again.
type Failure struct {
	schedule.Decision
	Object *corev1.Pod
}

// departure is a pod that has left its node.
type departure struct {
	*cluster.Pod
	voluntary bool // by an eviction that respects budgets
	replaced  bool
	refused   bool // its successor is not even created
	stuck     bool // it is still listed on a failed node
}

type simulation struct {
	World
	Result
	ctx  context.Context
	fork *cluster.Fork
	s    *cluster.Snapshot

	// wanted has the workloads that are applied or scaled, and wantedOrder their
	// keys, with repeats.
	wanted      map[manifest.Key]workload.Subject
	wantedOrder []manifest.Key
	// pendingDaemons has, once it is needed, the paths of DaemonSets' pending pods by node.
	pendingDaemons map[string][]string

	// rolledReplicas counts the replicas of the rollouts so far.
	rolledReplicas int

	*findings
	departures map[string]*departure
	queue      []workload.Pod // successors that wait for the scheduler
	daemons    []workload.Pod // likewise, for nodes that are new or changed
	// inspect, if set, sees each attempt that fails, before the batch goes on.
	inspect func(*schedule.Attempt)
}

func (w World) begin(ctx context.Context) *simulation {
	fork := w.Base.Fork()
	return &simulation{
		World: w, ctx: ctx, fork: fork, s: fork.View(), findings: &findings{},
		wanted: map[manifest.Key]workload.Subject{}, departures: map[string]*departure{},
	}
}

// Run makes changes, all at once, and lets the cluster settle. Pods that were
// pending before are tried again only if retry is set.
func (w World) Run(ctx context.Context, changes []Change, retry bool) (*Result, error) {
	if err := checkLimits(changes); err != nil {
		return nil, err
	}
	sim := w.begin(ctx)
	return &sim.Result, sim.run(changes, retry)
}

func (sim *simulation) run(changes []Change, retry bool) error {
	// What a user takes away goes first, so that it is not moved only to be
	// deleted; and what a user adds goes last, as the scheduler would see it last.
	additions, err := sim.changeWorkloads(changes)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if err := sim.changeNodes(c); err != nil {
			return err
		}
	}
	var pending []workload.Pod
	if retry {
		pending = workload.Pending(sim.s, "")
	}
	if err := sim.settle(pending); err != nil {
		return err
	}
	earlier := sim.Failures
	sim.Failures = nil
	if err := sim.add(additions); err != nil {
		return err
	}
	if sim.Rollouts != nil { // they free room, and replace pods that had no node
		earlier = slices.DeleteFunc(earlier, func(f Failure) bool { return f.Outcome != schedule.Rejected && !sim.waits(f.Pod) })
		if err := sim.settle(slices.DeleteFunc(pending, func(p workload.Pod) bool { return !sim.waits(p.Path()) || sim.rolled(p.Source) })); err != nil {
			return err
		}
	}
	sim.Failures = slices.Concat(earlier, sim.Failures)
	sim.noteOrderedSets()
	sim.Stuck = slices.DeleteFunc(sim.Stuck, func(path string) bool { return !sim.departures[path].stuck }) // a later change moved it
	sim.Budgets, sim.After = sim.judgeBudgets(), sim.fork.Freeze()
	return nil
}

func (sim *simulation) waits(path string) bool {
	pod := sim.s.Pod(path)
	return pod != nil && pod.Node == ""
}

func (sim *simulation) rolled(key manifest.Key) bool {
	return slices.ContainsFunc(sim.Rollouts, func(r *Rollout) bool { return r.Workload == key })
}

func (sim *simulation) note(text words.Text) {
	if note := text.For(sim.Options.Namer); !slices.Contains(sim.Notes, note) {
		sim.Notes = append(sim.Notes, note)
	}
}

func (sim *simulation) object(pod *cluster.Pod) *corev1.Pod {
	return sim.s.Object(pod.Key()).(*corev1.Pod)
}

// tied reports whether a pod belongs to its node, and so never moves.
func tied(pod *cluster.Pod, object *corev1.Pod) bool {
	return mirrors(object) || workload.TraitsOf(pod.Controller.Kind).PerNode
}

// mirrors reports whether a pod stands for one that its kubelet runs by itself,
// whatever the control plane does.
func mirrors(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// displace records that a pod has left the fork, and queues its successor.
func (sim *simulation) displace(pod *cluster.Pod, object *corev1.Pod, voluntary bool) {
	if pod.Terminating || tied(pod, object) {
		return
	}
	if earlier := sim.departures[pod.Path]; earlier != nil && !earlier.stuck { // a successor, which is preempted
		sim.Displaced = slices.DeleteFunc(sim.Displaced, func(d schedule.Decision) bool { return d.Pod == pod.Path })
	} else {
		sim.departures[pod.Path] = &departure{Pod: pod, voluntary: voluntary}
		if volumes := localVolumes(sim.s, object); volumes != nil && pod.Node != "" {
			sim.LocalData = append(sim.LocalData, LocalData{pod.Path, volumes})
		}
	}
	if pod.Controller == (cluster.ControllerRef{}) {
		sim.Lost = append(sim.Lost, pod.Path)
		return
	}
	successor := sim.successors.Of(sim.s, pod, object)
	if len(successor.Template.Spec.Containers)+len(successor.Template.Spec.InitContainers) < len(object.Spec.Containers)+len(object.Spec.InitContainers) {
		sim.note(words.Say("the pods of %s have containers that their template lacks: what a webhook adds to a replacement is not counted", successor.Source))
	}
	sim.queue = append(sim.queue, successor)
}

func localVolumes(s *cluster.Snapshot, pod *corev1.Pod) (names []string) {
	for _, v := range pod.Spec.Volumes {
		local := v.EmptyDir != nil || v.HostPath != nil || v.Ephemeral != nil
		if v.PersistentVolumeClaim != nil {
			if claim := cluster.Get[*corev1.PersistentVolumeClaim](s, pod.Namespace, v.PersistentVolumeClaim.ClaimName); claim != nil {
				volume := cluster.Get[*corev1.PersistentVolume](s, "", claim.Spec.VolumeName)
				local = volume != nil && (volume.Spec.Local != nil || volume.Spec.HostPath != nil)
			}
		}
		if local {
			names = append(names, v.Name)
		}
	}
	return names
}

// settle schedules what is queued, with some pending pods, and then their victims.
// It ends, because a victim has a lower priority than the pod that evicts it.
func (sim *simulation) settle(pending []workload.Pod) error {
	if err := sim.place(sim.daemons, func(d schedule.Decision) bool {
		sim.Created = append(sim.Created, d)
		return true
	}); err != nil {
		return err
	}
	sim.daemons = nil
	waiting := map[string]bool{}
	for _, pod := range pending {
		waiting[pod.Path()], sim.queue = true, append(sim.queue, pod)
	}
	for len(sim.queue) > 0 {
		queue := sim.queue
		sim.queue = nil
		// Controllers act in no fixed order. By name, replicas follow one another, and share most work.
		slices.SortFunc(queue, func(a, b workload.Pod) int {
			return cmp.Or(cmp.Compare(a.Template.Namespace, b.Template.Namespace), cmp.Compare(a.Name, b.Name))
		})
		err := sim.place(queue, func(d schedule.Decision) bool {
			if !waiting[d.Pod] {
				sim.Displaced = append(sim.Displaced, d)
				departed := sim.departures[d.Pod]
				departed.replaced, departed.refused = d.HasNode(), d.Outcome == schedule.Rejected
				return true
			}
			delete(waiting, d.Pod)
			if d.HasNode() {
				sim.Unblocked = append(sim.Unblocked, d)
			}
			return false
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// place decides pods as one batch. record says whether a failure is news.
func (sim *simulation) place(pods []workload.Pod, record func(schedule.Decision) bool) error {
	if len(pods) == 0 {
		return nil
	}
	schedule.Order(sim.s, pods)
	batch := schedule.NewBatch(sim.fork, sim.Options)
	defer batch.Close()
	for i := range pods {
		if err := pace.Yield(sim.ctx); err != nil {
			return err
		}
		attempt := batch.Decide(&pods[i])
		switch news := record(attempt.Decision); {
		case attempt.HasNode():
			sim.checkForLoop(attempt)
		case news:
			sim.Failures = append(sim.Failures, Failure{attempt.Decision, pods[i].Object()})
			if sim.inspect != nil {
				sim.inspect(attempt)
			}
		}
		sim.commit(batch, attempt)
	}
	return nil
}

func (sim *simulation) commit(batch *schedule.Batch, attempt *schedule.Attempt) {
	if attempt.Outcome == schedule.Preempts {
		for _, victim := range attempt.Victims() {
			sim.displace(victim, sim.object(victim), false)
		}
	}
	batch.Commit(attempt)
}
