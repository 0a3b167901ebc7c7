package survey

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// zoneLosses plays one at a time, as all at once would take memory for every pod.
func (v *surveyor) zoneLosses() error {
	zones := map[string]bool{}
	for n := range v.Base.AllNodes().All() {
		if zone, labelled := v.Base.Node(n).Labels[corev1.LabelTopologyZone]; labelled {
			zones[zone] = true
		}
	}
	report := v.keepWorstLosses("zone")
	for _, zone := range slices.Sorted(maps.Keys(zones)) {
		if err := v.Lose(v.ctx, corev1.LabelTopologyZone, func(value string) bool { return value == zone }, report); err != nil {
			return err
		}
	}
	return nil
}

func (v *surveyor) nodeLosses() error {
	if v.Base.Count(manifest.Node) == 0 {
		return nil
	}
	return v.Resilience(v.ctx, whatif.ByNode, v.keepWorstLosses("node"))
}

// keepWorstLosses words a loss by its counts alone, as its reasons are worded for everybody.
func (v *surveyor) keepWorstLosses(sort words.Plain) func([]whatif.Loss, int) error {
	type worst struct{ position, stranded int }
	known := map[manifest.Key]worst{}
	return func(losses []whatif.Loss, _ int) error {
		for _, loss := range losses {
			v.doubt(loss.Judgement)
			for _, impact := range loss.Workloads {
				before, seen := known[impact.Workload]
				if !impact.Harmed || seen && before.stranded >= impact.Stranded {
					continue
				}
				if !seen {
					before.position, v.Concerns = len(v.Concerns), append(v.Concerns, Concern{})
				}
				text := words.Say("Losing %s %s takes all %d of its pods at once.", sort, words.Value(loss.Domain), impact.Replicas)
				if impact.Stranded > 0 {
					text = words.Say("Losing %s %s leaves %d of its %s down.", sort, words.Value(loss.Domain), impact.Stranded, words.Count(impact.Replicas, "pod"))
				}
				v.Concerns[before.position] = Concern{Subject: impact.Workload, Message: text.String(), Pods: cmp.Or(impact.Stranded, impact.Lost), Domain: loss.Domain}
				known[impact.Workload] = worst{before.position, impact.Stranded}
			}
		}
		return nil
	}
}

func (v *surveyor) drains() error {
	drain := v.Drainer(v.ctx)
	for n := range v.Base.AllNodes().All() {
		node := v.Base.Node(n).Name
		effects, err := drain(node)
		if err == nil {
			v.judgeDrain(node, effects)
		}
		if err := v.settle(err); err != nil {
			return err
		}
	}
	return nil
}

func (v *surveyor) judgeDrain(node string, effects *whatif.Effects) {
	j := effects.Judge(nil)
	if v.doubt(j); j.Verdict != verdict.No {
		return
	}
	c := Concern{Subject: manifest.Key{Kind: manifest.Node, Name: node}, Pods: len(effects.Lost) + len(effects.Stays)}
	for i := range effects.Displaced {
		if !effects.Displaced[i].HasNode() {
			c.Pods++
		}
	}
	var harms []words.Text
	for _, cause := range j.Causes {
		if cause.Kind.Verdict() == verdict.No {
			harms = append(harms, words.Say("%s (%s)", words.Worded(cause.Message), words.Worded(cause.Example)))
		}
	}
	c.Message = words.Say("Draining it ends with %s.", words.List(harms)).String()
	v.Concerns = append(v.Concerns, c)
}

func (v *surveyor) restarts() error {
	return v.eachController(func(kind manifest.Kind) bool { return workload.TraitsOf(kind).Rolls }, func(object manifest.Object) error {
		key := manifest.KeyOf(object)
		if len(workload.Members(v.Base, object)) == 0 {
			return nil
		}
		rollout, stall, err := v.within(key.Namespace).Restart(v.ctx, object)
		switch {
		case err != nil:
		case stall == nil:
			v.doubt(rollout.Judgement)
		default:
			text := words.Say("A restart would stall. %s", explain.Fate(&stall.Decision))
			v.Concerns = append(v.Concerns, Concern{Subject: key, Message: text.For(words.Confined{key.Namespace})})
		}
		return err
	})
}

func (v *surveyor) scaleUps() error {
	return v.eachController(func(kind manifest.Kind) bool { return workload.TraitsOf(kind).Scales || kind.IsCustom() }, func(object manifest.Object) error {
		key := manifest.KeyOf(object)
		reach, err := v.within(key.Namespace).ReachWithPools(v.ctx, object)
		if err == nil && reach != nil && reach.Why != "" {
			text := words.Say("%s: %s.", reach, words.Worded(strings.TrimSuffix(reach.Why, ".")))
			v.Concerns = append(v.Concerns, Concern{Subject: key, Message: text.For(words.Confined{key.Namespace}), Pods: reach.Most - reach.Pods})
		}
		return err
	})
}
