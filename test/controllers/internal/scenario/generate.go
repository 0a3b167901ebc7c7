package scenario

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/internal/recorded"
)

// Round is how many seeds it takes to tell each story once.
const Round = 100

// Generate returns the scenario of a seed. Seeds count from 1. After the first round most
// scenarios are left to chance, and a story may take a turn that spoils it.
func Generate(seed uint64) *Scenario {
	d := newDraft(seed)
	// A stride that has no factor in common with Round mixes the slow stories among the rest.
	i := int(seed * 37 % Round)
	if i < len(stories) && (seed <= Round || d.percent(45)) {
		stories[i].tell(d)
		action := d.Action
		if d.percent(60) {
			d.anyWorkload()
		}
		if seed > Round && d.percent(70) {
			d.Action = nil
			d.anyTrouble()
			d.do(action)
		}
	} else {
		for range d.between(1, 3) {
			d.anyWorkload()
		}
		for range pick(d, 0, 1, 1, 2, 2, 3) {
			d.anyTrouble()
		}
		d.anyAction()
	}
	d.avoidChance()
	return &d.Scenario
}

// Stories returns each story by its name, with nothing added.
func Stories() map[string]*Scenario {
	told := map[string]*Scenario{}
	for _, story := range stories {
		d := newDraft(uint64(len(story.name)))
		story.tell(d)
		d.avoidChance()
		told[story.name] = &d.Scenario
	}
	return told
}

const (
	once = string(corev1.ReadWriteOnce)
	many = string(corev1.ReadWriteMany)
)

func (d *draft) anyWorkload() {
	var w *Workload
	switch pick(d, Deployment, Deployment, Deployment, ReplicaSet, StatefulSet, StatefulSet, DaemonSet, Job, Job, Pod) {
	case Deployment:
		w = d.add(Deployment, d.between(1, 6))
		d.anyStrategy(w)
		if d.percent(20) {
			w.Volume, w.Replicas = pick(d, once, once, many), pick[int32](d, 1, 1, 2)
		}
	case ReplicaSet:
		w = d.some(ReplicaSet)
	case StatefulSet:
		w = d.some(StatefulSet)
		w.Parallel, w.OnDelete, w.Volume = d.percent(40), d.percent(10), pick(d, "", "", once)
		w.Partition = pick[int32](d, 0, 0, 0, 1, 2)
	case DaemonSet:
		w = d.anyDaemonSet()
	case Job:
		w = d.anyJob()
	case Pod:
		w = d.add(Pod, d.between(1, 2))
	}
	if w.Kind == DaemonSet {
		return
	}
	if d.percent(50) {
		d.tight(w, pick(d, -1, 0, 0, 1, 1, 2))
	}
	if d.percent(20) {
		w.Tolerates = pick(d, Unreachable, Repair, RepairBriefly)
	}
	if d.percent(35) {
		d.anyBudget(w)
	}
}

func (d *draft) anyStrategy(w *Workload) {
	if d.percent(70) {
		limits := pick(d, [][2]any{{1, 0}, {0, 1}, {1, 1}, {2, 1}, {"50%", "50%"}, {"100%", 0}, {0, "10%"}}...)
		w.MaxSurge, w.MaxUnavailable = amount(limits[0]), amount(limits[1])
	} else {
		w.Recreate = d.percent(40)
	}
}

func (d *draft) anyDaemonSet() *Workload {
	w := d.add(DaemonSet, 0)
	w.Tolerates, w.OnDelete = pick(d, "", "", Repair, Everything), d.percent(10)
	if d.percent(40) {
		w.MaxSurge, w.MaxUnavailable = amount(pick[any](d, 1, 2, "50%")), amount(0)
	} else {
		w.MaxUnavailable = amount(pick[any](d, 1, 1, 2, "50%"))
	}
	for _, n := range d.Nodes {
		n.Slots[w.Name] = pick(d, 0, 1, 1, 2, 2, 2, 2, 2)
	}
	return w
}

func (d *draft) anyJob() *Workload {
	w := d.add(Job, d.between(1, 3))
	w.BackoffLimit = pick(d, nil, new(int32(0)), new(int32(1)), new(int32(2)))
	w.AwaitsFailure, w.FailurePolicy = d.percent(30), pick(d, "", "", "", IgnoreDisruption, FailJob)
	switch d.IntN(8) {
	case 0:
		w.Completions = nil
	case 1:
		w.Indexed = true
	case 2, 3:
		w.Indexed, w.BackoffLimit, w.PerIndexLimit = true, nil, new(int32(d.IntN(2)))
		w.MaxFailedIndexes, w.FailurePolicy = pick(d, nil, new(int32(0)), new(int32(1))), pick(d, "", "", IgnoreDisruption, FailIndex)
	case 4:
		w.Completions = new(w.Replicas)
	}
	return w
}

func (d *draft) anyBudget(w *Workload) {
	b := d.budget(w)
	b.AlwaysAllow = d.percent(25)
	if d.percent(50) {
		b.MaxUnavailable = amount(pick[any](d, 0, 1, 1, 1, 2, "25%", "50%"))
	} else {
		b.MinAvailable = amount(pick[any](d, 0, 1, w.Replicas-1, w.Replicas-1, w.Replicas, "50%", "75%", "100%"))
	}
}

// anyOf returns a workload of one of some kinds, or nil. It is one that exists from the start.
func (d *draft) anyOf(kinds ...string) *Workload {
	found := slices.DeleteFunc(slices.Clone(d.Workloads), func(w *Workload) bool { return w.Late || w.Managed || !slices.Contains(kinds, w.Kind) })
	if len(found) == 0 {
		return nil
	}
	return pick(d, found...)
}

// anyNode favours those that have pods.
func (d *draft) anyNode() string {
	if w := d.anyOf(Deployment, ReplicaSet, StatefulSet, Job, Pod); w != nil && d.percent(70) {
		return fmt.Sprint(w.Name, "/", d.IntN(4))
	}
	return d.Nodes[d.IntN(3)].Name
}

// choice is something that may be done, and how often. If it has kinds, it needs a workload of one.
type choice struct {
	weight int
	kinds  []string
	do     func(w *Workload)
}

var (
	anyKind  = []string{Deployment, ReplicaSet, StatefulSet, DaemonSet, Job, Pod}
	rolling  = []string{Deployment, StatefulSet, DaemonSet}
	scalable = []string{Deployment, ReplicaSet, StatefulSet}
)

func (d *draft) choose(choices ...choice) {
	for {
		c := pick(d, choices...)
		if w := d.anyOf(c.kinds...); d.IntN(5) < c.weight && (w != nil || c.kinds == nil) {
			c.do(w)
			return
		}
	}
}

// anyTrouble adds a step of the set-up.
func (d *draft) anyTrouble() {
	d.choose(
		choice{4, nil, func(*Workload) { d.at(recorded.Fail, d.anyNode()) }},
		choice{1, nil, func(*Workload) { d.at(recorded.Cordon, d.anyNode()) }},
		choice{1, nil, func(*Workload) { d.at(recorded.Taint, d.anyNode()).Edits = []string{RepairTaint + ":NoSchedule"} }},
		choice{5, anyKind, func(w *Workload) { d.to(Sicken, w, d.IntN(4)) }},
		choice{2, []string{Deployment, Job, Pod}, func(w *Workload) { d.to(Crash, w, d.IntN(4)) }},
		choice{2, []string{Job, Pod}, func(w *Workload) { d.to(Succeed, w, d.IntN(4)) }},
		choice{5, rolling, d.stall},
		choice{1, rolling, func(w *Workload) { d.roll(w).Extra = d.IntN(2) }},
		choice{1, []string{Deployment}, func(w *Workload) { d.to(Pause, w, 0) }},
		choice{3, []string{Deployment, ReplicaSet, StatefulSet, Job}, func(w *Workload) { d.to(Limit, w, 0).Spare = pick(d, -1, 0, 0, 1) }},
		choice{1, scalable, func(w *Workload) { d.scale(w, w.Replicas+int32(d.between(1, 2))) }},
	)
}

func (d *draft) anyAction() {
	troubled := slices.ContainsFunc(d.Steps(), func(s *Step) bool { return s != nil && s.Nodes != nil })
	nodes := func() []string {
		if troubled && d.percent(35) {
			return []string{"last"}
		}
		return pick(d, []string{d.anyNode()}, []string{d.anyNode()}, []string{d.anyNode(), d.anyNode()}, []string{"zone/a"})
	}
	d.choose(
		choice{5, nil, func(*Workload) { d.at(recorded.Drain, nodes()...) }},
		choice{4, nil, func(*Workload) { d.at(recorded.Fail, nodes()...) }},
		choice{2, nil, func(*Workload) { d.at(recorded.Remove, nodes()...) }},
		choice{2, nil, func(*Workload) { d.at(recorded.Taint, nodes()...).Edits = []string{RepairTaint + ":NoExecute"} }},
		choice{1, nil, func(*Workload) { d.addNode(d.IntN(3)) }},
		choice{1, nil, func(*Workload) { d.mend() }},
		choice{5, rolling, d.anyRoll},
		choice{5, rolling, d.anyRoll},
		choice{5, scalable, func(w *Workload) { d.scale(w, max(w.Replicas+pick[int32](d, -3, -2, -1, -1, 1, 2, 3), 0)) }},
		choice{3, anyKind, func(w *Workload) { d.to(DeletePod, w, d.IntN(4)) }},
		choice{1, []string{Deployment}, func(w *Workload) { d.to(DeleteReplicaSet, w, d.IntN(4)) }},
		choice{1, []string{Deployment, ReplicaSet, StatefulSet, DaemonSet, Job}, func(w *Workload) { d.to(recorded.Delete, w, 0) }},
		choice{1, []string{Job}, func(w *Workload) { d.to(Suspend, w, 0) }},
		choice{1, nil, func(*Workload) { d.anyWorkload(); d.apply(d.Workloads[len(d.Workloads)-1]) }},
	)
}

// anyRoll may go back to the first version, and may change the replicas too.
func (d *draft) anyRoll(w *Workload) {
	rolled := slices.ContainsFunc(d.Steps(), func(s *Step) bool { return s != nil && s.Verb == recorded.Roll && s.Workload == w.Name })
	step := d.roll(w)
	step.Extra = pick(d, 0, 0, 0, 0, 1, tooLarge)
	if rolled && d.percent(40) {
		step.Template = Template{}
	}
	if w.Kind != DaemonSet && d.percent(15) {
		step.Replicas = new(max(w.Replicas+pick[int32](d, -1, 1, 2), 1))
	}
}

// mend undoes the latest thing that was done to nodes, or else retires one.
func (d *draft) mend() {
	var last recorded.Verb
	for _, step := range d.Steps() {
		if step != nil && step.Nodes != nil {
			last = step.Verb
		}
	}
	switch last {
	case recorded.Fail:
		d.at(recorded.Taint, "last").Edits = []string{OutOfServiceTaint}
	case recorded.Cordon:
		d.at(recorded.Uncordon, "last")
	case recorded.Taint:
		d.at(recorded.Taint, "last").Edits = []string{RepairTaint + "-"}
	default:
		d.at(recorded.Label, d.anyNode()).Edits = []string{RetiredLabel + "=true"}
	}
}

func (d *draft) apply(w *Workload) {
	w.Late = true
	d.to(recorded.Apply, w, 0)
}
