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
			_, daemons := nodes.Add(sim.fork)
			sim.daemons = append(sim.daemons, daemons...)
		}
	}
	return nil
}

// reconcileDaemons gives a node whose labels or taints have changed the daemons
// that it now lacks, and takes away those that no longer select it.
func (sim *simulation) reconcileDaemons(node *corev1.Node) {
	untainted := *node
	untainted.Spec.Taints = nil // a taint keeps new daemons off, and evicts only by NoExecute
	selecting := workload.Daemons(sim.s, &untainted)
	has := map[manifest.Key]bool{}
	for _, pod := range append(sim.podsOn(node.Name), sim.daemonsWaitingFor(node.Name)...) {
		owner := pod.Controller.In(pod.Namespace)
		if !workload.IsDaemon(pod.Shape) || sim.s.Record(owner).Data == nil {
			continue
		}
		has[owner] = true
		if !slices.ContainsFunc(selecting, func(p workload.Pod) bool { return p.Source == owner }) {
			sim.drop(pod)
		}
	}
	sim.daemons = slices.DeleteFunc(sim.daemons, func(p workload.Pod) bool {
		return sim.s.Record(p.Source).Data != nil && slices.Contains(rules.PinnedNodes(p.Template), node.Name)
	})
	for _, pod := range workload.Daemons(sim.s, node) {
		if !has[pod.Source] {
			sim.daemons = append(sim.daemons, pod)
		}
	}
}

// daemonsWaitingFor returns the DaemonSets' pods that are pending for a node.
func (sim *simulation) daemonsWaitingFor(node string) (pods []*cluster.Pod) {
	if sim.pendingDaemons == nil {
		sim.pendingDaemons = map[string][]string{}
		for path, pod := range sim.s.Pending("") {
			if !workload.IsDaemon(pod.Shape) {
				continue
			}
			for _, name := range rules.PinnedNodes(sim.object(pod)) {
				sim.pendingDaemons[name] = append(sim.pendingDaemons[name], path)
			}
		}
	}
	for _, path := range sim.pendingDaemons[node] {
		if pod := sim.s.Pod(path); pod != nil {
			pods = append(pods, pod)
		}
	}
	return pods
}
