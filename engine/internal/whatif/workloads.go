package whatif

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// changeWorkloads makes the changes that are not to nodes. It takes away what they
// remove, and returns the workloads that may lack pods, each as it was left last.
func (sim *simulation) changeWorkloads(changes []Change) ([]workload.Subject, error) {
	var pods []string // to delete, unless their controllers give them up first
	for _, c := range changes {
		var err error
		switch {
		case c.Action == Write:
			err = sim.write(slices.DeleteFunc(slices.Clone(c.Records), isNode))
		case c.Action == Apply:
			err = sim.apply(c.Objects)
		case c.Action != Scale && c.Action != Delete, c.Action == Delete && c.Key.Kind == manifest.Node:
		case sim.latest(c.Key) == nil && sim.Base.Record(c.Key).Data == nil:
			err = cluster.NotFound(c.Key)
		case c.Action == Scale:
			err = sim.scale(c.Key, c.Count)
		case c.Key.Kind == manifest.Pod:
			delete(sim.wanted, c.Key)
			pods = append(pods, c.Key.Path())
		default:
			sim.delete(c.Key)
		}
		if err = cmp.Or(err, pace.Yield(sim.ctx)); err != nil {
			return nil, err
		}
	}
	var subjects []workload.Subject
	for _, key := range sim.wantedOrder {
		if subject, ok := sim.wanted[key]; ok {
			delete(sim.wanted, key)
			if c := workload.Of(subject.Object); c.Replicas() != nil {
				sim.drop(c.Surplus(workload.Members(sim.s, subject.Object))...)
			}
			subjects = append(subjects, subject)
		}
	}
	for _, path := range pods {
		sim.deletePod(path)
	}
	return subjects, nil
}

func (sim *simulation) want(subject workload.Subject) {
	key := manifest.KeyOf(subject.Object)
	sim.wanted[key], sim.wantedOrder = subject, append(sim.wantedOrder, key)
}

// latest returns a copy of an object as the changes so far have left it, or nil.
func (sim *simulation) latest(key manifest.Key) manifest.Object {
	if subject, ok := sim.wanted[key]; ok {
		return subject.Object.DeepCopyObject().(manifest.Object)
	}
	return sim.s.Object(key)
}

func (sim *simulation) scale(key manifest.Key, count int32) error {
	object := sim.latest(key)
	c := workload.Of(object)
	if c == nil || c.Replicas() == nil || count < 0 {
		return words.Errorf("%s cannot be scaled to %d replicas", key, count)
	}
	*c.Replicas() = count
	sim.want(workload.Subject{Object: object})
	return nil
}

// apply leaves nodes to changeNodes. What a controller among the objects already
// owns is only stored, or its replicas would be counted twice.
func (sim *simulation) apply(objects []manifest.Object) error {
	given := map[manifest.Key]bool{}
	for _, object := range objects {
		given[manifest.KeyOf(object)] = true
	}
	var others []manifest.Record
	for _, object := range objects {
		key := manifest.KeyOf(object)
		owned := given[cluster.ControllerOf(object).In(key.Namespace)]
		switch {
		case key.Kind == manifest.Node:
		case workload.Is(object) && !owned:
			sim.want(workload.Subject{Object: workload.Applied(sim.s, object)})
		case workload.Brings(sim.s, object):
			others = append(others, manifest.Encode(object))
		default:
			sim.note(words.Say("%s exists, and is left as it is", key))
		}
	}
	return sim.write(others)
}

func (sim *simulation) drop(pods ...*cluster.Pod) {
	for _, pod := range pods {
		sim.fork.DeletePod(pod.Path)
		sim.Deleted = append(sim.Deleted, pod.Path)
	}
}

// deletePod lets the pod's controller, if it has one, replace it.
func (sim *simulation) deletePod(path string) {
	pod := sim.s.Pod(path)
	if pod == nil {
		return
	}
	switch object := sim.object(pod); {
	case tied(pod, object) && !pod.Finished && !pod.Terminating:
		sim.note(words.Say("%s belongs to its node, where it is made again", words.Pod(path)))
	case pod.Controller == (cluster.ControllerRef{}) || pod.Finished || pod.Terminating:
		sim.drop(pod)
	default:
		sim.fork.DeletePod(path)
		sim.displace(pod, object, false)
	}
}

// delete removes an object, which is not a pod, with the pods that it owns.
func (sim *simulation) delete(key manifest.Key) {
	delete(sim.wanted, key)
	switch o := sim.s.Object(key).(type) {
	case nil:
	case *corev1.Namespace:
		for _, kind := range manifest.Kinds() {
			var doomed []manifest.Key
			for record := range sim.s.Records(kind, o.Name+"/") {
				if record.Key.Namespace != o.Name {
					break
				}
				doomed = append(doomed, record.Key)
			}
			for _, key := range doomed {
				sim.fork.Delete(key)
				if kind == manifest.Pod {
					sim.Deleted = append(sim.Deleted, key.Path())
				}
			}
		}
	default:
		sim.drop(workload.Members(sim.s, o)...)
		if owner := manifest.KeyOf(workload.Owner(sim.s, o)); owner != key && workload.TraitsOf(owner.Kind).Scales {
			sim.want(workload.Subject{Object: sim.latest(owner)}) // it makes another
		}
	}
	sim.fork.Delete(key)
}

// add creates what workloads lack, and rolls out those whose templates have changed.
func (sim *simulation) add(subjects []workload.Subject) error {
	var growing []workload.Subject
	for _, subject := range subjects {
		key := manifest.KeyOf(subject.Object)
		if pod := sim.s.Pod(key.Path()); key.Kind == manifest.Pod && pod != nil && pod.Node != "" && !pod.Finished {
			sim.note(words.Say("%s is on %s already, and is left as it is: delete it too to make it again", key, words.Node(pod.Node)))
			continue
		}
		if !workload.TraitsOf(key.Kind).Rolls || !workload.Changed(sim.s, subject.Object) {
			growing = append(growing, subject)
			continue
		}
		rollout, err := sim.roll(subject.Object)
		if err != nil {
			return err
		}
		sim.Rollouts = append(sim.Rollouts, rollout)
	}
	pods, _, err := workload.Expand(sim.fork, growing, nil)
	if err != nil {
		return err
	}
	// Those that are pending already have had their turn.
	pods = slices.DeleteFunc(pods, func(p workload.Pod) bool { return sim.s.Pod(p.Path()) != nil })
	err = sim.place(pods, func(d schedule.Decision) bool {
		sim.Created = append(sim.Created, d)
		return true
	})
	return cmp.Or(err, sim.settle(nil))
}

// noteOrderedSets warns of replacements that were placed though their StatefulSet
// would still be waiting for an earlier pod.
func (sim *simulation) noteOrderedSets() {
	waitsAt := map[manifest.Key]int{}
	for _, d := range sim.Displaced {
		if !workload.TraitsOf(d.Workload.Kind).Named || d.HasNode() {
			continue
		}
		at := workload.Ordinal(sim.departures[d.Pod].Pod)
		if lowest, seen := waitsAt[d.Workload]; !seen || at < lowest {
			waitsAt[d.Workload] = at
		}
	}
	for _, d := range sim.Displaced {
		if at, waits := waitsAt[d.Workload]; waits && d.HasNode() && workload.Ordinal(sim.departures[d.Pod].Pod) > at {
			if workload.GoesInOrder(sim.s.Object(d.Workload)) {
				sim.note(words.Say("%s makes its pods in order: those after number %d have room, but wait until that has a node", d.Workload, at))
			}
		}
	}
}
