package fixes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// These edits make room on a node, by having other pods leave it.

const (
	maxVictims   = 4 // of one edit
	maxRoomTries = 6 // choices of victims, on all nodes together
	nodeCritical = "system-node-critical"
)

// isCrowding reports whether a condition is one that the node's other pods may be the cause of.
func isCrowding(c *rules.Condition) bool {
	_, request := c.Cause.(rules.Request)
	return request || c.Blockers != nil || c.Rule == rules.NodeVolumeLimits
}

// makeRoom returns the ways to make room where the pod is meant to go. Some may be nil.
func (s *Search) makeRoom(attempt *schedule.Attempt, misses []*explain.Miss) (edits []*edit) {
	if attempt.Outcome == schedule.Preempts {
		return nil
	}
	tied := explain.Tie(attempt.Plan.Conditions()) != nil || explain.Companion(attempt.Shape()) != nil
	var nodes []cluster.NodeID
	for _, miss := range explain.Meant(misses) {
		if !slices.ContainsFunc(miss.Unmet, func(c *rules.Condition) bool { return !isCrowding(c) }) {
			nodes = append(nodes, miss.NearestFew(2)...)
		}
	}
	nodes = nodes[:min(len(nodes), maxRoomTries)]
	if tied {
		edits = append(edits, s.raisePriority(attempt, nodes))
	}
	tries := 0
	for _, n := range nodes {
		if gone := victimsOn(attempt, n, func(pod *cluster.Pod) bool { return pod.Terminating }); gone != nil {
			return append(edits, evict("room", gone, words.Text{}))
		}
		stay := map[*cluster.Pod]bool{}
		for ; tries < maxRoomTries; tries++ {
			victims := victimsOn(attempt, n, func(pod *cluster.Pod) bool { return !stay[pod] && s.mayMove(attempt, pod) })
			if victims == nil {
				break
			}
			moved, stuck := s.relocate(victims)
			if stuck == nil {
				return append(edits, move(attempt.View, n, victims, moved, tied || squatting(attempt, victims)))
			}
			stay[stuck] = true
		}
	}
	for _, n := range nodes {
		if victims := victimsOn(attempt, n, func(pod *cluster.Pod) bool { return s.mayEvict(attempt, pod) }); victims != nil {
			return append(edits, evict("room", victims, words.Text{}).ifAllElseFails())
		}
	}
	return edits
}

// squatting reports whether a pod asks for a device, and none of those in its way does.
func squatting(attempt *schedule.Attempt, victims []*cluster.Pod) bool {
	device := func(a cluster.Amount) bool { return cluster.IsExtended(a.Name) }
	return slices.ContainsFunc(attempt.Shape().Requests, device) &&
		!slices.ContainsFunc(victims, func(pod *cluster.Pod) bool { return slices.ContainsFunc(pod.Requests, device) })
}

// victimsOn returns a few of a node's pods without which the pod fits there, or nil. It spares
// the important, then those with volumes, then the small, of which more would have to go.
func victimsOn(attempt *schedule.Attempt, n cluster.NodeID, may func(*cluster.Pod) bool) (victims []*cluster.Pod) {
	trial := attempt.Plan.Try(n)
	all := slices.DeleteFunc(slices.Clone(attempt.View.Node(n).Pods), func(pod *cluster.Pod) bool { // it needs its company to stay
		return slices.ContainsFunc(attempt.Shape().Terms, func(t *cluster.Term) bool { return t.Required && !t.Anti && t.Selects(attempt.View, pod.Shape) })
	})
	if trial.Remove(all...); !trial.Fits() {
		return nil
	}
	var candidates []*cluster.Pod
	for _, pod := range all {
		if may(pod) {
			candidates = append(candidates, pod)
		} else {
			trial.Restore(pod)
		}
	}
	if !trial.Fits() {
		return nil
	}
	slices.SortFunc(candidates, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), len(b.Claims)-len(a.Claims), cmp.Compare(a.Assumed.CPU, b.Assumed.CPU), cluster.ByPath(a, b))
	})
	for _, pod := range candidates {
		if trial.Restore(pod); !trial.Fits() {
			trial.Remove(pod)
			victims = append(victims, pod)
		}
	}
	if len(victims) > maxVictims {
		return nil
	}
	return victims
}

// isReplica reports whether another pod is of the same workload, whatever its revision.
func (s *Search) isReplica(attempt *schedule.Attempt, pod *cluster.Pod) bool {
	return pod.Controller.Kind != "" && (pod.Owner() == attempt.Shape().Owner() || slices.Contains(s.owners, pod.Owner()))
}

// mayEvict leaves alone holds, and the pods that would only come straight back.
func (s *Search) mayEvict(attempt *schedule.Attempt, pod *cluster.Pod) bool {
	return pod.Hold == nil && (pod.Terminating || !workload.TraitsOf(pod.Controller.Kind).PerNode && !s.isReplica(attempt, pod))
}

// isReal reports whether a pod is on its node in the cluster, and not only in the question.
func (s *Search) isReal(pod *cluster.Pod) bool {
	was := s.Base.Observed().Pod(pod.Path)
	return was != nil && was.Node == pod.Node
}

// mayMove reports whether a pod can be deleted for no more than a restart.
func (s *Search) mayMove(attempt *schedule.Attempt, pod *cluster.Pod) bool {
	if !s.isReal(pod) || pod.Terminating || !s.mayEvict(attempt, pod) || !s.knows(pod.Namespace) {
		return false
	}
	if traits := workload.TraitsOf(pod.Controller.Kind); !traits.Scales || pod.Unready ||
		pod.Annotation("karpenter.sh/do-not-disrupt") == "true" || pod.Annotation("cluster-autoscaler.kubernetes.io/safe-to-evict") == "false" {
		return false
	}
	return s.withinBudgets([]*cluster.Pod{pod})
}

// withinBudgets reports whether each disruption budget allows all that it would lose of some pods.
func (s *Search) withinBudgets(pods []*cluster.Pod) bool {
	lost := map[*cluster.Budget]int32{}
	for _, pod := range pods {
		for _, budget := range s.Base.BudgetsSelecting(pod.Shape) {
			if lost[budget]++; lost[budget] > budget.Status.DisruptionsAllowed {
				return false
			}
		}
	}
	return true
}

// relocate finds other nodes for some pods of one node. It returns them as they then are, or one that gets none.
func (s *Search) relocate(pods []*cluster.Pod) (moved []*corev1.Pod, stuck *cluster.Pod) {
	fork := s.Base.Fork()
	for _, pod := range pods {
		fork.DeletePod(pod.Path)
	}
	view := fork.View()
	options := schedule.Options{Profiles: s.Options.Profiles, Admitted: true, NewRoom: true, Among: view.AllNodes()}
	if n, exists := view.NodeNamed(pods[0].Node); exists {
		options.Among.Remove(n)
	}
	batch := schedule.NewBatch(fork, options)
	defer batch.Close()
	for i, pod := range pods {
		template, _ := manifest.Template(view.Object(pod.Owner()))
		if pod.Controller.Kind == "" || template != nil && template.Spec.NodeName != "" || !s.withinBudgets(pods[:i+1]) {
			return nil, pod
		}
		attempt := batch.DecidePeaceably(&workload.Pod{Name: pod.Name(), Template: workload.Afresh(pod.Object()), Source: pod.Owner(), Exists: true})
		if attempt.Outcome != schedule.Placed || supply.Virtual(view.Node(attempt.Chosen)) {
			return nil, pod
		}
		batch.Commit(attempt)
		object := pod.Object().DeepCopy()
		object.Spec.NodeName, moved = attempt.Node, append(moved, object)
	}
	return moved, nil
}

func pathsOf(pods []*cluster.Pod) words.Text {
	return words.Join(words.Each(pods, func(pod *cluster.Pod) words.Text { return words.Pod(pod.Path) }), ", ")
}

// noWait keeps kubectl from waiting for a pod to go. If a StatefulSet makes it again at once,
// kubectl takes the successor for it, and waits for ever.
const noWait = "--wait=false"

// byDeleting adds the commands that delete some pods.
func (e *edit) byDeleting(pods []*cluster.Pod, flags ...string) *edit {
	for _, pod := range pods {
		e.by(append([]string{"delete", "pod", pod.Name(), "-n", pod.Namespace}, flags...)...)
	}
	return e
}

// move cordons the node meanwhile, or the replacements could take the room again. For a pod
// that could go to a new node as well, it only puts off the shortage.
func move(s *cluster.Snapshot, n cluster.NodeID, victims []*cluster.Pod, moved []*corev1.Pod, belongs bool) *edit {
	node := cluster.Get[*corev1.Node](s, "", s.Node(n).Name)
	e := onCluster(Evict, "room", 2+float64(len(victims))/4, words.Say("move %s off %s", pathsOf(victims), words.Node(node.Name)))
	for _, pod := range moved {
		e.changes = append(e.changes, put(pod))
	}
	if node.Spec.Unschedulable {
		e.byDeleting(victims, noWait)
	} else {
		e.by("cordon", node.Name).byDeleting(victims).by("uncordon", node.Name)
	}
	restart := words.Say("a restart of %s, with room on other nodes", words.Count(len(victims), "pod"))
	if !belongs {
		return e.costs(Margin, words.Say("%s; the nodes are left fuller than ever", restart))
	}
	return e.costs(Little, restart)
}

// raisePriority takes the lowest class with which the pod can preempt on one of some nodes.
// Only a pod that belongs to its node is given one of Kubernetes' own.
func (s *Search) raisePriority(attempt *schedule.Attempt, nodes []cluster.NodeID) *edit {
	classes := slices.DeleteFunc(slices.Collect(cluster.List[*schedulingv1.PriorityClass](attempt.View, "")), func(c *schedulingv1.PriorityClass) bool {
		return c.Value >= schedule.SystemCritical || ptr.Deref(c.PreemptionPolicy, "") == corev1.PreemptNever
	})
	slices.SortStableFunc(classes, func(a, b *schedulingv1.PriorityClass) int { return cmp.Compare(a.Value, b.Value) })
	if workload.IsDaemon(attempt.Shape()) {
		classes = append(classes, &schedulingv1.PriorityClass{Value: schedule.SystemCritical + 1000})
	}
	helps := func(may func(*cluster.Pod) bool) bool {
		return slices.ContainsFunc(nodes, func(n cluster.NodeID) bool { return victimsOn(attempt, n, may) != nil })
	}
	for _, class := range classes {
		lower := func(pod *cluster.Pod) bool { return pod.Priority < class.Value && pod.Hold == nil }
		if class.Value <= attempt.Shape().Priority || !helps(lower) {
			continue
		}
		name := cmp.Or(class.Name, nodeCritical)
		e := onPod(EditPod, "priority", 2, words.Say("set priorityClassName to %s", words.Name(name)), func(spec *corev1.PodSpec) {
			if spec.PriorityClassName = name; spec.Priority != nil {
				spec.Priority, spec.PreemptionPolicy = &class.Value, nil
			}
		}).costs(Little, words.Say("from then on it preempts pods of lower priority"))
		// To preempt another daemon only changes which one waits.
		e.desperate = !helps(func(pod *cluster.Pod) bool { return lower(pod) && s.mayEvict(attempt, pod) })
		return e
	}
	return nil
}

// preempt is for pods of lower priority that are in the way, whether or not the pod may evict them itself.
func (s *Search) preempt(attempt *schedule.Attempt) *edit {
	node, victims := attempt.Eviction()
	if n, _ := attempt.View.NodeNamed(node); victims == nil || supply.Virtual(attempt.View.Node(n)) {
		return nil
	}
	e := evict("preempt", victims, words.Say(", of lower priority, from %s", words.Node(node)))
	if e.class == Nothing {
		return e
	}
	if attempt.Outcome == schedule.Preempts {
		e.weight, e.description, e.commands = 0, words.Say("let the scheduler %s", e.description), nil
		e.class = Margin
	}
	working := slices.DeleteFunc(slices.Clone(victims), func(pod *cluster.Pod) bool { return pod.Terminating || workload.IsPlaceholder(pod) })
	if len(working) == 0 {
		return e.costs(Nothing, words.Say("none: placeholders keep room for this"))
	}
	if _, stuck := s.relocate(working); stuck == nil {
		return e.costs(Little, words.Say("a restart of %s, with room on other nodes", words.Count(len(working), "pod")))
	}
	return e
}

// retireOldPod is for a rollout whose new pod needs the place of an old one.
func (s *Search) retireOldPod(attempt *schedule.Attempt) *edit {
	return s.retire(attempt, func(old *cluster.Pod) bool {
		n, exists := attempt.View.NodeNamed(old.Node)
		if !exists || !attempt.Plan.Considered().Has(n) {
			return false
		}
		trial := attempt.Plan.Try(n)
		trial.Remove(old)
		return trial.Fits()
	})
}

// retire has a rollout stop an old pod first, if one of them is in the way.
func (s *Search) retire(attempt *schedule.Attempt, inTheWay func(old *cluster.Pod) bool) *edit {
	pending := s.Base.Pod(attempt.Pod)
	if pending == nil {
		return nil
	}
	old, remedy := workload.Surging(s.Base, s.Target, pending)
	i := slices.IndexFunc(old, inTheWay)
	if i < 0 {
		return nil
	}
	e := onCluster(EditPod, "strategy", 1, remedy.Description, remove(old[i].Key()))
	e.object = remedy.Edit
	return e.costs(Little, words.Say("it runs one pod short during a rollout"))
}

// makingWay completes an edit that drops an anti-affinity between replicas. Those that run keep
// theirs, and with it every new pod out, so one of them has to go first.
func (at site) makingWay(e *edit, c *rules.Condition) *edit {
	s := at.search
	old := slices.DeleteFunc(c.Blockers(at.id), func(pod *cluster.Pod) bool { return !s.isReplica(at.Attempt, pod) || s.Base.Pod(pod.Path) == nil })
	if len(old) != 1 || manifest.KindOf(s.Target) == manifest.Pod {
		return e
	}
	e.changes = append(e.changes, remove(old[0].Key()))
	replicas, _ := workload.In(s.Base, s.Target).Replicas()
	running := slices.DeleteFunc(workload.Members(s.Base, s.Target), func(pod *cluster.Pod) bool { return pod.Node == "" || pod.Unready })
	if s.Base.Observed().Record(manifest.KeyOf(s.Target)).Data == nil { // it has yet to be applied
		return e
	}
	remedy, rolls := workload.MakingWay(s.Target, max(int(replicas)-len(running), 0))
	if !rolls {
		e.byDeleting(old, noWait).description = words.Say("%s, and then delete %s, which still has it", e.description, pathsOf(old))
	} else if remedy.Edit != nil {
		e.description, e.object = words.Say("%s, and %s so that an old pod makes way", e.description, remedy.Description), remedy.Edit
	}
	// kube-scheduler 1.34 does not wake a pod when one that repelled it goes, and so waits for its periodic retry.
	return e.costs(e.class, words.Say("%s, and one is down for up to 5 minutes", e.what))
}

func (at site) evictBlockers(c *rules.Condition) *edit {
	blockers := c.Blockers(at.id)
	if len(blockers) == 0 || len(blockers) > maxVictims || slices.ContainsFunc(blockers, func(pod *cluster.Pod) bool { return !at.search.mayEvict(at.Attempt, pod) }) {
		return nil
	}
	return evict("evict "+pathsOf(blockers).String(), blockers, words.Text{})
}

// evict is for pods that are not known to have anywhere to go.
func evict(about string, pods []*cluster.Pod, qualifier words.Text) *edit {
	e := onCluster(Evict, about, 4+float64(len(pods)), words.Say("evict %s%s", pathsOf(pods), qualifier))
	for _, pod := range pods {
		e.changes = append(e.changes, remove(pod.Key()))
	}
	if !slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return !pod.Terminating }) {
		e.weight, e.description = 0.5, words.Say("wait for terminating %s to go", pathsOf(pods))
		return e.costs(Nothing, words.Say("none but time"))
	}
	return e.byDeleting(pods, noWait).costs(Need, words.Say("%s may then not run", words.Count(len(pods), "other pod")))
}
