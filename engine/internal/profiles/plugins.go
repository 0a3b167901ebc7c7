package profiles

import (
	"fmt"
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
)

const (
	schedulingGates   = "SchedulingGates"
	defaultPreemption = "DefaultPreemption"
)

// defaultPlugins is kube-scheduler's list, in its order. A weight of 0 means 1.
var defaultPlugins = []configv1.Plugin{
	plugin(schedulingGates, 0), plugin("PrioritySort", 0),
	plugin(rules.NodeName, 0), plugin(rules.NodeUnschedulable, 0), plugin(rules.TaintToleration, 3), plugin(rules.NodeAffinity, 2),
	plugin(rules.NodePorts, 0), plugin(rules.NodeResourcesFit, 1),
	plugin(rules.VolumeRestrictions, 0), plugin(rules.NodeVolumeLimits, 0), plugin(rules.VolumeBinding, 0), plugin(rules.VolumeZone, 0),
	plugin(rules.PodTopologySpread, 2), plugin(rules.InterPodAffinity, 2),
	plugin(rules.DynamicResources, 2), plugin(defaultPreemption, 0),
	plugin(rules.BalancedAllocation, 1), plugin(rules.ImageLocality, 1),
	plugin("DefaultBinder", 0), plugin(rules.NodeDeclaredFeatures, 0),
}

func plugin(name rules.Rule, weight int32) configv1.Plugin {
	return configv1.Plugin{Name: string(name), Weight: &weight}
}

func index(plugins []configv1.Plugin, name string) int {
	return slices.IndexFunc(plugins, func(p configv1.Plugin) bool { return p.Name == name })
}

func has(plugins []configv1.Plugin, name string) bool { return index(plugins, name) >= 0 }

// kept returns the plugins that a set does not disable.
func kept(plugins []configv1.Plugin, set configv1.PluginSet) []configv1.Plugin {
	return slices.DeleteFunc(slices.Clone(plugins), func(p configv1.Plugin) bool {
		return has(set.Disabled, "*") || has(set.Disabled, p.Name)
	})
}

func choosePlugins(profile *rules.Profile, from configv1.Plugins) error {
	// In multiPoint, a default plugin that is named again keeps its place.
	everywhere := kept(defaultPlugins, from.MultiPoint)
	for _, p := range from.MultiPoint.Enabled {
		if i := index(everywhere, p.Name); i >= 0 {
			everywhere[i] = p
		} else {
			everywhere = append(everywhere, p)
		}
	}
	// At one extension point, it moves to the front.
	at := func(set configv1.PluginSet) []configv1.Plugin {
		inherited := kept(everywhere, set)
		var first, last []configv1.Plugin
		for _, p := range set.Enabled {
			if i := index(inherited, p.Name); i >= 0 {
				first, inherited = append(first, p), slices.Delete(inherited, i, i+1)
			} else {
				last = append(last, p)
			}
		}
		return slices.Concat(first, inherited, last)
	}
	filtering := func(set configv1.PluginSet) (filters []rules.Rule) {
		for _, p := range at(set) {
			if rule := rules.Rule(p.Name); rules.HasFilter(rule) {
				filters = append(filters, rule)
			}
		}
		return filters
	}
	profile.PreFilters, profile.Filters = filtering(from.PreFilter), filtering(from.Filter)
	profile.Gates, profile.Preempts = has(at(from.PreEnqueue), schedulingGates), has(at(from.PostFilter), defaultPreemption)

	profile.FreesClaims = has(at(from.PostFilter), string(rules.DynamicResources))

	var total int64
	for _, p := range at(from.Score) {
		weight := int64(ptr.Deref(p.Weight, 0))
		total += weight
		if weight < 0 || total > maxTotalWeight {
			return fmt.Errorf("plugins: the weight of %s is %d, but weights must be positive and add up to at most %d", p.Name, weight, maxTotalWeight)
		}
		if rule := rules.Rule(p.Name); rules.HasScore(rule) {
			profile.Scores = append(profile.Scores, rules.Weighted[rules.Rule]{Name: rule, Weight: max(weight, 1)})
		}
	}

	for _, set := range []configv1.PluginSet{
		from.MultiPoint, from.PreEnqueue, from.QueueSort, from.PreFilter, from.Filter, from.PostFilter,
		from.PreScore, from.Score, from.Reserve, from.Permit, from.PreBind, from.Bind,
	} {
		for _, p := range set.Enabled {
			listed := func(gap verdict.Gap) bool { return gap.Names[0].Text == p.Name }
			if !has(defaultPlugins, p.Name) && !slices.ContainsFunc(profile.Unmodelled, listed) {
				name := words.Name(p.Name)
				profile.Unmodelled = append(profile.Unmodelled, verdict.Gap{Kind: verdict.Scheduler, Text: words.Say("scheduler plugin %q", name), Names: []words.Word{name}})
			}
		}
	}
	return nil
}

// maxTotalWeight keeps a node's total within the API's 32 bits.
const maxTotalWeight = 20_000_000
