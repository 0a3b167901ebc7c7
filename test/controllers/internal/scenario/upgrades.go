package scenario

import "github.com/berthproject/berth/internal/recorded"

// GenerateUpgrade returns a scenario whose action replaces a zone's nodes, or all, one at a time.
func GenerateUpgrade(seed uint64) *Scenario {
	d := newDraft(seed)
	for range d.between(1, 3) {
		w := d.add(pick(d, Deployment, Deployment, ReplicaSet, StatefulSet), d.between(1, 5))
		if w.Kind == StatefulSet {
			w.Parallel, w.Volume = d.percent(40), pick(d, "", once)
		}
		if d.percent(50) {
			d.tight(w, pick(d, 0, 0, 1, 2))
		}
		if d.percent(65) {
			d.anyBudget(w)
		}
		if d.percent(20) {
			d.to(Sicken, w, d.IntN(4))
		}
	}
	if d.percent(30) {
		d.anyDaemonSet()
	}
	if d.percent(10) {
		d.add(Pod, 1)
	}
	nodes := []string{"zone/a"}
	if d.percent(50) {
		nodes = nil
		for _, node := range d.Nodes {
			nodes = append(nodes, node.Name)
		}
	}
	d.at(recorded.Upgrade, nodes...).Replicas = new(int32(d.IntN(2)))
	return &d.Scenario
}
