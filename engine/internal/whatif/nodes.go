package whatif

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

func isNode(record manifest.Record) bool { return record.Key.Kind == manifest.Node }

func (sim *simulation) changeNodes(c Change) error {
	switch c.Action {
	case Write:
		return sim.write(slices.DeleteFunc(slices.Clone(c.Records), func(r manifest.Record) bool { return !isNode(r) }))
	case Apply:
		var records []manifest.Record
		for _, object := range c.Objects {
			if manifest.KindOf(object) == manifest.Node {
				records = append(records, manifest.Encode(object))
			}
		}
		return sim.write(records)
	case AddNodes:
		return sim.addNodes(c)
	case Delete:
		if c.Key.Kind != manifest.Node {
			return nil
		}
		c = Change{Action: Remove, Nodes: Selection{Names: []string{c.Key.Name}}}
	case Scale:
		return nil
	case 0:
		return words.Errorf("a change has no action")
	}
	names, err := Resolve(sim.s, c.Nodes)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := cmp.Or(pace.Yield(sim.ctx), sim.changeNode(name, c)); err != nil {
			return err
		}
	}
	return nil
}

func (sim *simulation) changeNode(name string, c Change) (err error) {
	if c.Action == Remove {
		sim.removeNode(name)
		return nil
	}
	node := cluster.Get[*corev1.Node](sim.s, "", name)
	switch c.Action {
	case Fail:
		setTaint(node, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
		setTaint(node, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute})
	case Cordon, Drain: // a controller adds the taint, and spread goes by that
		node.Spec.Unschedulable = true
		setTaint(node, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	case Uncordon:
		node.Spec.Unschedulable = false
		removeTaint(node, corev1.Taint{Key: corev1.TaintNodeUnschedulable})
	default:
		if err := editNode(node, c.Action, c.Edits); err != nil {
			return err
		}
		if err := validate.Stored(node); err != nil {
			return words.Errorf("%s: %w", manifest.KeyOf(node), err)
		}
	}
	sim.fork.PutObject(node)
	if c.Action == Fail || c.Action == Cordon || c.Action == Drain {
		sim.noteHolds(name, "stays there, where its pods may not be able to go")
	}
	if c.Action == Drain {
		for _, pod := range sim.podsOn(name) {
			if object := sim.object(pod); !tied(pod, object) {
				sim.fork.DeletePod(pod.Path)
				// The eviction API asks no budget about a pod that has not started.
				sim.displace(pod, object, !pod.Unready || object.Status.Phase != corev1.PodPending)
			}
		}
	}
	if c.Action == Label || c.Action == Taint {
		sim.reconcileDaemons(node)
	}
	sim.react(node, c.Action == Fail)
	return nil
}

// react evicts what a node's taints no longer allow, and notes if it is overfull.
func (sim *simulation) react(node *corev1.Node, failed bool) {
	sim.evictByTaints(node, failed)
	n, _ := sim.s.NodeNamed(node.Name)
	for _, amount := range cluster.AmountsOf(node.Status.Allocatable) {
		r := sim.s.Resource(amount.Name)
		if requested := r.Requested.Get(int(n)); requested > amount.Value && !failed {
			sim.note(words.Say("%s has %s %s and its pods request %s: they stay until its kubelet restarts", words.Node(node.Name), amount, words.Resource(amount.Name), amount.With(requested)))
		}
	}
}

// podsOn returns a node's real pods by name, in a list that changes leave alone.
func (sim *simulation) podsOn(node string) []*cluster.Pod { return podsOrHoldsOn(sim.s, node, false) }

// HoldsOn returns a node's holds likewise.
func HoldsOn(s *cluster.Snapshot, node string) []*cluster.Pod { return podsOrHoldsOn(s, node, true) }

func podsOrHoldsOn(s *cluster.Snapshot, node string, held bool) []*cluster.Pod {
	n, exists := s.NodeNamed(node)
	if !exists {
		return nil
	}
	pods := slices.DeleteFunc(slices.Clone(s.Node(n).Pods), func(p *cluster.Pod) bool { return (p.Hold != nil) != held })
	slices.SortFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(a.Path, b.Path) })
	return pods
}

// noteHolds says what a change does to a node's holds, which never move.
func (sim *simulation) noteHolds(node string, fate words.Plain) {
	for _, hold := range HoldsOn(sim.s, node) {
		reservation, _ := hold.HeldBy()
		whose := words.Within(hold.Namespace, words.Say("%s", words.Name(reservation)), words.Say(words.Hidden))
		sim.note(words.Say("what reservation %s holds on %s %s", whose, words.Node(node), fate))
	}
}

func (sim *simulation) removeNode(name string) {
	sim.noteHolds(name, "is lost")
	for _, hold := range HoldsOn(sim.s, name) {
		sim.fork.DeletePod(hold.Path)
	}
	for _, pod := range sim.podsOn(name) {
		object := sim.object(pod)
		sim.fork.DeletePod(pod.Path)
		sim.displace(pod, object, false)
	}
	for _, pod := range sim.daemonsWaitingFor(name) {
		sim.fork.DeletePod(pod.Path)
	}
	sim.daemons = slices.DeleteFunc(sim.daemons, func(p workload.Pod) bool { return slices.Contains(rules.PinnedNodes(p.Template), name) })
	sim.fork.Delete(manifest.Key{Kind: manifest.Node, Name: name})
	sim.fork.Delete(manifest.Key{Kind: "CSINode", Name: name})
}

// write stores records, and lets the cluster react to the nodes among them.
func (sim *simulation) write(records []manifest.Record) error {
	for _, record := range records {
		if isNode(record) && record.Data == nil {
			sim.removeNode(record.Key.Name)
		}
	}
	if err := sim.Write(sim.fork, records); err != nil {
		return err
	}
	for _, record := range records {
		if isNode(record) && sim.s.Record(record.Key).Data != nil {
			node := cluster.Get[*corev1.Node](sim.s, "", record.Key.Name)
			sim.reconcileDaemons(node)
			sim.react(node, false)
		}
	}
	return nil
}
