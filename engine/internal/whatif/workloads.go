package whatif

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// changeWorkloads takes away what a change removes, and returns what it adds.
func (sim *simulation) changeWorkloads(c Change) (additions []workload.Subject, err error) {
	if c.Action == Apply {
		return sim.apply(c.Objects)
	}
	if c.Action != Scale && c.Action != Delete || c.Key.Kind == manifest.Node && c.Action == Delete {
		return nil, nil
	}
	object := sim.s.Object(c.Key)
	switch {
	case object == nil:
		return nil, fmt.Errorf("%s is %w", c.Key, cluster.ErrNotFound)
	case c.Action == Delete:
		sim.delete(object)
		return nil, nil
	}
	replicas := replicasOf(object)
	if replicas == nil || c.Count < 0 {
		return nil, fmt.Errorf("%s cannot be scaled to %d replicas", c.Key, c.Count)
	}
	*replicas = c.Count
	sim.scaleDown(object)
	return []workload.Subject{{Object: object, Stored: true}}, nil
}

func (sim *simulation) apply(objects []manifest.Object) (additions []workload.Subject, err error) {
	var others []manifest.Record
	for _, object := range objects {
		key := manifest.KeyOf(object)
		switch {
		case workload.Is(object):
			object = workload.Applied(sim.s, object)
			sim.scaleDown(object)
			additions = append(additions, workload.Subject{Object: object})
		case workload.Brings(sim.s, object):
			others = append(others, manifest.Encode(object))
		default:
			sim.note("%s exists, and is left as it is", key)
		}
	}
	return additions, sim.write(others)
}

func replicasOf(object manifest.Object) *int32 {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return o.Spec.Replicas
	case *appsv1.ReplicaSet:
		return o.Spec.Replicas
	case *appsv1.StatefulSet:
		return o.Spec.Replicas
	case *corev1.ReplicationController:
		return o.Spec.Replicas
	case *batchv1.Job:
		return o.Spec.Parallelism
	}
	return nil
}

// SetReplicas changes a controller's number of replicas, if it has one.
func SetReplicas(object manifest.Object, count int32) {
	if replicas := replicasOf(object); replicas != nil {
		*replicas = count
	}
}

func (sim *simulation) drop(pods ...*cluster.Pod) {
	for _, pod := range pods {
		sim.fork.DeletePod(pod.Path)
		sim.Deleted = append(sim.Deleted, pod.Path)
	}
}

// delete removes an object with what it owns. A pod's controller replaces it.
func (sim *simulation) delete(object manifest.Object) {
	key := manifest.KeyOf(object)
	switch o := object.(type) {
	case *corev1.Pod:
		pod := sim.s.Pod(key.Path())
		if pod.Controller == (cluster.Controller{}) || pod.Finished || tied(pod, o) {
			sim.drop(pod)
			return
		}
		sim.fork.DeletePod(pod.Path)
		sim.displace(pod, o, false)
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
				if sim.fork.Delete(key); kind == manifest.Pod {
					sim.Deleted = append(sim.Deleted, key.Path())
				}
			}
		}
	default:
		sim.drop(workload.Members(sim.s, object)...)
	}
	sim.fork.Delete(key)
}

func (sim *simulation) scaleDown(object manifest.Object) {
	replicas := replicasOf(object)
	if replicas == nil {
		return
	}
	pods := workload.Members(sim.s, object)
	if set, ok := object.(*appsv1.StatefulSet); ok {
		first := 0
		if set.Spec.Ordinals != nil {
			first = int(set.Spec.Ordinals.Start)
		}
		sim.drop(slices.DeleteFunc(pods, func(p *cluster.Pod) bool { return ordinal(p) >= first && ordinal(p) < first+int(*replicas) })...)
		return
	}
	sortForDeletion(pods, pods)
	sim.drop(pods[:max(len(pods)-int(*replicas), 0)]...)
}

func ordinal(pod *cluster.Pod) int {
	n, _ := strconv.Atoi(pod.Path[strings.LastIndexByte(pod.Path, '-')+1:]) // a stray pod counts as the first
	return n
}

// sortForDeletion orders pods as a ReplicaSet gives them up: pending ones, then
// unready ones, then those that share a node with most relatives, then the newest.
func sortForDeletion(pods, relatives []*cluster.Pod) {
	crowd := map[string]int{}
	for _, pod := range relatives {
		crowd[pod.Node]++
	}
	standing := func(p *cluster.Pod) int {
		switch {
		case p.Node == "":
			return 0
		case p.Unready:
			return 1
		}
		return 2
	}
	slices.SortFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(standing(a)-standing(b), crowd[b.Node]-crowd[a.Node], cmp.Compare(b.Started, a.Started), cmp.Compare(a.Path, b.Path))
	})
}

// add creates what workloads lack, and rolls out those whose templates have changed.
func (sim *simulation) add(subjects []workload.Subject) error {
	var growing []workload.Subject
	for _, subject := range subjects {
		if !Rolls(subject.Object) || !workload.Changed(sim.s, subject.Object) {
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
	return cmp.Or(err, sim.settle(false))
}
