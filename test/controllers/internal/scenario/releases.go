package scenario

import "github.com/berthproject/berth/internal/recorded"

// GenerateRelease returns a scenario whose action applies several workloads at once: new,
// rolled, scaled or unchanged, in a cluster that may be short of room or already troubled.
func GenerateRelease(seed uint64) *Scenario {
	d := newDraft(^seed)
	for range d.between(2, 4) {
		w := d.add(pick(d, Deployment, Deployment, Deployment, StatefulSet, DaemonSet, Job), d.between(1, 4))
		switch w.Kind {
		case Deployment:
			d.anyStrategy(w)
			if d.percent(15) {
				w.Volume, w.Replicas = once, 1
			}
		case DaemonSet:
			d.each(w, 2).Replicas = 0
			continue
		}
		if d.percent(40) {
			d.tight(w, pick(d, -1, 0, 0, 1, 2))
		}
	}
	released := d.Workloads
	if d.percent(15) { // its victim is not in the release
		low := d.tight(d.add(Deployment, 3), pick(d, 1, 1, 3))
		released = append(released[:len(released):len(released)], d.outrank(low, 1))
	}
	if w := d.anyOf(Deployment, StatefulSet); w != nil && w.Outranks == "" && d.percent(25) {
		d.to(Limit, w, 0).Spare = pick(d, 0, 0, 1, 4)
	}
	if d.percent(20) {
		d.at(recorded.Cordon, d.Nodes[0].Name)
	}

	release := d.do(&Step{Verb: Release})
	for _, w := range released {
		part := &Step{Verb: recorded.Apply, Workload: w.Name}
		switch chance := d.IntN(10); {
		case w.Outranks != "":
			part.Replicas = new(int32(d.between(2, 3)))
		case w.Kind == Job || chance == 0:
			w.Late = true
		case chance < 6:
			part.Verb, part.Template = recorded.Roll, Template{Version: 1, Extra: pick(d, 0, 0, 0, 0, 0, 0, 0, tooLarge)}
		case chance < 8 && w.Kind != DaemonSet:
			part.Replicas = new(max(w.Replicas+pick[int32](d, -1, 1, 2), 1))
		}
		release.Parts, d.Action = append(release.Parts, part), part
		d.avoidChance()
	}
	d.Action = release
	return &d.Scenario
}
