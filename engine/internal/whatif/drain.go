package whatif

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/workload"
)

// Stay is a pod that does not leave a node which is drained or has failed.
type Stay struct{ Pod, Node, Why string }

// beginDrain evicts the pods that no budget guards, and lines up the others, as
// `kubectl drain --force --ignore-daemonsets --delete-emptydir-data` would.
func (sim *simulation) beginDrain() {
	for _, stored := range sim.drained {
		if sim.stopped() {
			return
		}
		now := sim.s.Pod(stored.Path)
		if now == nil || now.Node != stored.Node || tied(now) && !now.Finished || !workload.StateOf(sim.s, now).Live() {
			if now != nil && (!tied(now) || now.Finished) {
				sim.end(stored)
			}
			continue
		}
		p := sim.podOf(now)
		if sim.onlyEvicted != "" && sim.onlyEvicted != p.Path {
			continue
		}
		if sim.Unmoved != nil {
			first := sim.Unmoved.Pod(now.Path)
			p.Again = first == nil || first.Node != now.Node
		}
		// The Eviction API asks no budget about a pod that has not started.
		switch guards := sim.guardsOf(now.Shape); {
		case !p.State.Live():
		case len(guards) == 0 || now.Unready && p.object().Status.Phase == corev1.PodPending:
			sim.remove(p, workload.Disrupted)
		case len(guards) > 1:
			for _, g := range guards {
				g.shared = append(g.shared, p)
			}
		case !slices.Contains(guards[0].unready, p) && p.State != workload.Ready:
			guards[0].unready = append(guards[0].unready, p)
			guards[0].poke(sim)
		case p.State == workload.Ready:
			guards[0].ready = append(guards[0].ready, p)
			guards[0].poke(sim)
		}
	}
}

func (g *guard) poke(sim *simulation) {
	if !g.poked && len(g.ready)+len(g.unready) > 0 {
		g.poked, sim.poked = true, append(sim.poked, g)
	}
}

// mayDrain reports whether a budget that holds up a drain has had news.
func (sim *simulation) mayDrain() bool { return len(sim.poked) > 0 }

// drain evicts what the budgets allow.
func (sim *simulation) drain() {
	poked := sim.poked
	sim.poked = nil
	for _, g := range poked {
		standing := sim.standingOf(g)
		spare := func() bool { return standing.shut.Empty() && sim.healthy(g) > standing.wanted }
		always := ptr.Deref(g.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
		if met := standing.shut.Empty() && standing.wanted > 0 && sim.healthy(g) >= standing.wanted; always || met || spare() {
			for _, p := range g.unready {
				sim.remove(p, workload.Disrupted)
			}
			g.unready = nil
		}
		for len(g.ready) > 0 && (!g.ready[0].State.Live() || spare()) {
			sim.remove(g.ready[0], workload.Disrupted)
			g.ready = g.ready[1:]
		}
		g.poked = false
	}
}

// blocked returns the pods that a budget keeps on drained nodes.
func (g *guard) blocked() []*pod {
	pods := slices.DeleteFunc(slices.Concat(g.shared, g.unready, g.ready), func(p *pod) bool { return !p.State.Live() })
	slices.SortFunc(pods, func(a, b *pod) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(pods)
}
