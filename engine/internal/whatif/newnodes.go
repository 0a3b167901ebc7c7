package whatif

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

func (sim *simulation) addNodes(c Change) error {
	if c.template != nil {
		sim.relabelled = append(sim.relabelled, sim.addNode(c.template))
		return nil
	}
	count := max(int(c.Count), 1)
	var templates []*corev1.Node
	for _, object := range c.Objects {
		if node, ok := object.(*corev1.Node); ok {
			templates = append(templates, node)
		}
	}
	if c.Key.Name != "" {
		like := cluster.Get[*corev1.Node](sim.s, "", c.Key.Name)
		if like == nil {
			return cluster.NotFound(c.Key)
		}
		templates = append(templates, like)
	}
	switch {
	case len(templates) == 0:
		return words.Errorf("there is no Node to add: give a Node manifest, or the name of one to copy")
	case c.Count < 0:
		return words.Errorf("a change cannot add %d nodes", c.Count)
	}
	for _, template := range templates {
		nodes := nodetemplate.New(sim.s, template)
		for range count {
			if err := pace.Yield(sim.ctx); err != nil {
				return err
			}
			sim.relabelled = append(sim.relabelled, sim.addNode(nodes))
		}
	}
	return nil
}

// addNode lines up the daemons that no controller in the inventory will make.
func (sim *simulation) addNode(template *nodetemplate.Template) (name string) {
	name = template.AddNode(sim.fork)
	ownerless := slices.DeleteFunc(slices.Clone(template.Daemons), func(p workload.Pod) bool { return sim.s.Record(p.Source).Data != nil })
	sim.daemons = append(sim.daemons, workload.Pin(ownerless, name)...)
	return name
}

// reconcileDaemons tells the DaemonSets of the nodes that are new, gone or changed.
func (sim *simulation) reconcileDaemons() {
	if len(sim.relabelled) == 0 {
		return
	}
	for _, kind := range workload.Kinds() {
		if !workload.TraitsOf(kind).PerNode {
			continue
		}
		for _, record := range slices.Collect(sim.s.Records(kind, "")) {
			c := sim.controller(record.Key, record.Key)
			c.begin()
			if loop, started := c.loop.(workload.NodeLoop); started {
				for _, name := range sim.relabelled {
					loop.NodeChanged(name)
				}
				c.wake()
			}
		}
	}
	gone := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(rules.PinnedNodes(pod), func(name string) bool {
			_, changed := slices.BinarySearch(sim.relabelled, name)
			return changed && sim.s.Record(manifest.Key{Kind: manifest.Node, Name: name}).Data == nil
		})
	}
	for _, pending := range collect(sim.s.Pending("")) {
		if tied(pending) && sim.s.Record(pending.Owner()).Data == nil && gone(pending.Object()) {
			sim.erase(pending)
		}
	}
	sim.create(slices.DeleteFunc(sim.daemons, func(p workload.Pod) bool { return gone(p.Template) }))
	sim.daemons = nil
}
