package whatif

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// The node controller's defaults.
const (
	noticeSeconds    = 50  // before it takes a silent node for unreachable
	usualSeconds     = 10  // between two NoExecute taints in one zone
	slowSeconds      = 100 // likewise, in a large zone that is partly down
	largeZone        = 50  // nodes, above which it is so
	unhealthyPercent = 55  // of a zone's nodes, and at least three, make it partly down

	excludedLabel = "node.kubernetes.io/exclude-disruption"
)

// downNodes returns those that are not ready, as their taints show.
func downNodes(s *cluster.Snapshot) cluster.NodeSet {
	down := s.NewSet()
	for _, tainted := range s.Taints() {
		if key := tainted.Taint.Key; key == corev1.TaintNodeUnreachable || key == corev1.TaintNodeNotReady {
			tainted.Nodes.AddTo(down)
		}
	}
	return down
}

func namesOf(s *cluster.Snapshot, nodes cluster.NodeSet) (names []string) {
	for n := range nodes.All() {
		names = append(names, s.Node(n).Name)
	}
	slices.Sort(names)
	return names
}

// zone is how the nodes of one region and zone are.
type zone struct {
	name       string
	size, down int
	tainted    int64 // in this simulation
}

func zoneOf(node *cluster.Node) [2]string {
	labels := node.Labels
	return [...]string{
		cmp.Or(labels[corev1.LabelFailureDomainBetaRegion], labels[corev1.LabelTopologyRegion]),
		cmp.Or(labels[corev1.LabelFailureDomainBetaZone], labels[corev1.LabelTopologyZone]),
	}
}

func (z *zone) partlyDown() bool {
	return z.down > 2 && z.down < z.size && 100*z.down >= unhealthyPercent*z.size
}

// taintFailedNodes is the node controller. It takes much failure at once for a fault of
// the network, and then evicts slowly or not at all.
func (sim *simulation) taintFailedNodes() {
	if len(sim.failed) == 0 && !sim.resumes {
		return
	}
	down, names := downNodes(sim.s), sim.failed
	if sim.resumes {
		names = namesOf(sim.s, down)
	}
	zones, anyUp := sim.surveyZones(down)
	noExecute := corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}
	sim.delays, sim.spared = map[string]int64{}, map[string]words.Text{}
	var longest int64
	for _, name := range names {
		n, _ := sim.s.NodeNamed(name)
		if !sim.s.Unreachable(name) || slices.ContainsFunc(sim.s.Node(n).Taints, func(t corev1.Taint) bool { return t.MatchTaint(&noExecute) }) {
			continue
		}
		key := zoneOf(sim.s.Node(n))
		if zones[key] == nil {
			zones[key] = new(zone)
		}
		z, interval := zones[key], int64(usualSeconds)
		switch {
		case !anyUp:
			sim.spared[name] = words.Say("every node is down, and then the node controller evicts no pod")
			continue
		case z.partlyDown() && z.size <= largeZone:
			sim.spared[name] = words.Say("%d of the %d nodes of %s are down, and the node controller evicts no pod from a zone of up to %d nodes when %d%% are, unless all are; %s",
				z.down, z.size, z.words(), largeZone, unhealthyPercent, words.Say("delete the nodes, or give them the taint node.kubernetes.io/out-of-service"))
			continue
		case z.partlyDown():
			interval = slowSeconds
		}
		z.tainted++
		sim.delays[name] = noticeSeconds + (z.tainted-1)*interval
		longest = max(longest, sim.delays[name])
		sim.fork.Restrict(name, func(node *corev1.Node) { setTaint(node, noExecute) })
	}
	if longest > noticeSeconds {
		sim.note(words.Say("the node controller takes a zone's failed nodes one at a time: evictions from the last begin after about %s, and then wait for tolerations",
			words.Count(int(longest+59)/60, "minute")))
	}
}

func (z *zone) words() words.Text {
	if z.name == "" {
		return words.Say("no zone")
	}
	return words.Say("zone %s", words.Value(z.name))
}

// surveyZones leaves out the zones when too few nodes are down to matter.
func (sim *simulation) surveyZones(down cluster.NodeSet) (zones map[[2]string]*zone, anyUp bool) {
	counted := sim.s.AllNodes()
	sim.s.Topology(excludedLabel).Nodes.RemoveFrom(counted)
	zones, anyUp = map[[2]string]*zone{}, counted.Len() > counted.Shared(down)
	if down.Len() <= 2 {
		return zones, anyUp
	}
	for n := range counted.All() {
		key := zoneOf(sim.s.Node(n))
		if zones[key] == nil {
			zones[key] = &zone{name: key[1]}
		}
		zones[key].size++
		zones[key].down += oneIf(down.Has(n))
	}
	return zones, anyUp
}
