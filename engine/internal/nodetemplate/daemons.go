package nodetemplate

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/workload"
)

// Daemons are the pods that a kind of node gets.
type Daemons struct {
	pods   []workload.Pod
	ported []*corev1.Pod
	taken  map[corev1.ResourceName]int64 // nil until they are admitted
}

// DaemonsOf asks the DaemonSets. Those that the inventory lacks are known by their pods on the model.
func DaemonsOf(s *cluster.Snapshot, template *corev1.Node, model Model) *Daemons {
	d := &Daemons{pods: workload.DaemonsFor(s, Afresh(s, template))}
	if n, exists := s.NodeNamed(model.Peer); exists {
		for _, pod := range s.Node(n).Pods {
			owner := pod.Controller.In(pod.Namespace)
			if workload.IsDaemon(pod.Shape) && !pod.Terminating && s.Record(owner).Data == nil {
				d.pods = append(d.pods, workload.Pod{Source: owner, Template: workload.Afresh(s.Object(pod.Key()).(*corev1.Pod))})
			}
		}
		slices.SortFunc(d.pods, func(a, b workload.Pod) int { return strings.Compare(a.Source.String(), b.Source.String()) })
	}
	return d
}

// admitted counts a daemon that admission would refuse all the same.
func admitted(s *cluster.Snapshot, daemon workload.Pod) *corev1.Pod {
	pod := daemon.Template.DeepCopy()
	if pod.Name = daemon.Source.Name; !admit.Admitted(pod) {
		admit.Assume(s, pod)
	}
	return pod
}

func (d *Daemons) admit(s *cluster.Snapshot) {
	if d.taken != nil {
		return
	}
	d.taken = map[corev1.ResourceName]int64{corev1.ResourcePods: int64(len(d.pods))}
	for _, daemon := range d.pods {
		pod := admitted(s, daemon)
		shape := s.ShapeOf(pod)
		for _, request := range shape.Requests {
			d.taken[request.Name] += request.Value
		}
		if len(shape.Ports) > 0 {
			d.ported = append(d.ported, pod)
		}
	}
}

// Take returns how much of a resource they request together.
func (d *Daemons) Take(s *cluster.Snapshot, name corev1.ResourceName) int64 {
	d.admit(s)
	return d.taken[name]
}

// With returns the least that a node needs for them and one more pod.
func (d *Daemons) With(s *cluster.Snapshot, requests cluster.Amounts) cluster.Amounts {
	d.admit(s)
	list := corev1.ResourceList{}
	for name, taken := range d.taken {
		list[name] = *cluster.Amount{Name: name, Value: taken + requests.Of(name)}.Quantity()
	}
	for _, request := range append(slices.Clip(requests), cluster.Amount{Name: corev1.ResourcePods, Value: 1}) {
		list[request.Name] = *request.With(request.Value + d.taken[request.Name]).Quantity()
	}
	return cluster.AmountsOf(list)
}

// Start schedules the daemons of some new nodes.
func Start(ctx context.Context, fork *cluster.Fork, options schedule.Options, daemons []workload.Pod) error {
	options.Among, options.NoPreemption = nil, true
	schedule.Order(fork.View(), daemons)
	batch := schedule.NewBatch(fork, options)
	defer batch.Close()
	for i := range daemons {
		if err := pace.Yield(ctx); err != nil {
			return err
		}
		batch.Commit(batch.Decide(&daemons[i]))
	}
	return nil
}

// Arrive puts nodes that have been starting in a fork as they are given, with the daemons that they lack.
func Arrive(ctx context.Context, fork *cluster.Fork, options schedule.Options, nodes []*corev1.Node) error {
	var daemons []workload.Pod
	for _, node := range nodes {
		fork.PutObject(node)
		s := fork.View()
		n, _ := s.NodeNamed(node.Name)
		lacking := slices.DeleteFunc(workload.DaemonsFor(s, node), func(daemon workload.Pod) bool {
			return slices.ContainsFunc(s.Node(n).Pods, func(pod *cluster.Pod) bool { return pod.Owner() == daemon.Source })
		})
		daemons = append(daemons, workload.Pin(lacking, node.Name)...)
	}
	return Start(ctx, fork, options, daemons)
}
