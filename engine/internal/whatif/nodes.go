package whatif

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// nodeChanges are what has been done to nodes, for the cluster to react to.
type nodeChanges struct {
	changed []string // nodes, with repeats
	// relabelled may now get other daemons, and failed have gone silent.
	relabelled, failed []string
	orphans            []*cluster.Pod // their nodes have gone
	drained            []*cluster.Pod // they were on a node when it was drained
	daemons            []workload.Pod // for new nodes, of DaemonSets that the inventory lacks
	// delays has how long a failed node waits for its NoExecute taint, and spared why it gets none.
	delays map[string]int64
	spared map[string]words.Text
}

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
	c.withZone = c.withZone || c.Nodes.isOfPlaces()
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
	switch c.Action {
	case Fail, Cordon, Drain, Uncordon:
		sim.fork.Restrict(name, c.restrict)
	default:
		node := cluster.Get[*corev1.Node](sim.s, "", name)
		if err := editNode(node, c.Action, c.Edits); err != nil {
			return err
		}
		if err := validate.Stored(node); err != nil {
			return words.Errorf("%s: %w", manifest.KeyOf(node), err)
		}
		sim.fork.PutObject(node)
	}
	if c.Action == Fail || c.Action == Cordon || c.Action == Drain {
		sim.noteHolds(name, "stays there, where its pods may not be able to go")
	}
	sim.changed = append(sim.changed, name)
	switch c.Action {
	case Drain:
		sim.drained = append(sim.drained, sim.allOn(name)...)
	case Fail:
		sim.failed = append(sim.failed, name)
	case Label, Taint:
		sim.relabelled = append(sim.relabelled, name)
	}
	return nil
}

func (c *Change) restrict(node *corev1.Node) {
	switch c.Action {
	case Fail:
		setTaint(node, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
		if c.withZone {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, supply.FailedWithZone, "true")
		}
	case Uncordon:
		node.Spec.Unschedulable = false
		removeTaint(node, corev1.Taint{Key: corev1.TaintNodeUnschedulable})
	default: // a controller adds the taint, and spread goes by that
		node.Spec.Unschedulable = true
		setTaint(node, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
}

// reactToNodes does what the control plane does when nodes have changed.
func (sim *simulation) reactToNodes() {
	for _, names := range []*[]string{&sim.changed, &sim.relabelled, &sim.failed} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	sim.closeBatch()
	sim.taintFailedNodes()
	for _, stored := range sim.orphans {
		sim.end(stored)
	}
	for _, name := range sim.changed {
		if sim.stopped() {
			return
		}
		sim.evictByTaints(name)
		sim.noteIfOverfull(name)
	}
	sim.evictByDeviceTaints()
	sim.evictFromDeadNodes()
	sim.reconcileDaemons()
	sim.beginDrain()
}

// end deletes a pod in whatever state, and asks no budget.
func (sim *simulation) end(stored *cluster.Pod) {
	switch now := sim.s.Pod(stored.Path); {
	case now == nil || now.Node != stored.Node:
	case workload.StateOf(sim.s, now) == workload.Gone:
		sim.sweep(now)
	default:
		sim.remove(sim.podOf(now), workload.Disrupted)
	}
}

func (sim *simulation) noteIfOverfull(name string) {
	n, exists := sim.s.NodeNamed(name)
	overfull := false
	for _, r := range sim.s.Resources() {
		overfull = overfull || r.Requested.Get(int(n)) > r.Allocatable.Get(int(n))
	}
	if !exists || !overfull || sim.s.Unreachable(name) {
		return
	}
	for _, amount := range cluster.AmountsOf(cluster.Get[*corev1.Node](sim.s, "", name).Status.Allocatable) {
		r := sim.s.Resource(amount.Name)
		if requested := r.Requested.Get(int(n)); requested > amount.Value {
			sim.note(words.Say("%s has %s %s and its pods request %s: they stay until its kubelet restarts",
				words.Node(name), amount, words.Resource(amount.Name), amount.With(requested)))
		}
	}
}

// allOn returns a node's pods, and the finished ones too.
func (sim *simulation) allOn(node string) []*cluster.Pod {
	finished := slices.DeleteFunc(collect(sim.s.Ending(node)), func(p *cluster.Pod) bool { return !p.Finished })
	return append(finished, sim.podsOn(node)...)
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
	sim.orphans = append(sim.orphans, sim.allOn(name)...)
	sim.changed, sim.relabelled = append(sim.changed, name), append(sim.relabelled, name)
	sim.fork.Delete(manifest.Key{Kind: manifest.Node, Name: name})
	sim.fork.Delete(manifest.Key{Kind: "CSINode", Name: name})
}

// write stores nodes.
func (sim *simulation) write(records []manifest.Record) error {
	for _, record := range records {
		if record.Data == nil {
			sim.removeNode(record.Key.Name)
		}
	}
	for _, record := range records {
		sim.changed, sim.relabelled = append(sim.changed, record.Key.Name), append(sim.relabelled, record.Key.Name)
	}
	return sim.Write(sim.fork, records)
}
