package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/verdict"
)

// Profile is one scheduler's choice of rules. It is not changed once built.
type Profile struct {
	// Queue names the profiles of the same kube-scheduler, whose pods wait in one queue.
	Queue      []string
	PreFilters []Rule // those whose Veto and Shortlist checks apply, in order
	Filters    []Rule // likewise for PerNode checks
	Scores     []Weighted[Rule]
	Gates      bool // pods wait for their scheduling gates
	Preempts   bool
	// FreesClaims takes back the devices of an idle claim, for a pod that fits nowhere.
	FreesClaims bool
	// Unmodelled describes what else the scheduler runs.
	Unmodelled []verdict.Gap

	// IgnoredResources and IgnoredGroups are extended resources, by name and by
	// domain, that NodeResourcesFit leaves to others.
	IgnoredResources, IgnoredGroups []string
	// Strategy is how NodeResourcesFit scores ScoredResources. Curve is the shape
	// of RequestedToCapacityRatio.
	Strategy        Strategy
	ScoredResources []Weighted[corev1.ResourceName]
	Curve           Curve
	// BalancedResources are what NodeResourcesBalancedAllocation evens out.
	BalancedResources []corev1.ResourceName
	// AddedAffinity applies to every pod, beside its own.
	AddedAffinity corev1.NodeAffinity
	// DefaultSpread applies to pods that have no constraints. BuiltInSpread says
	// that it is kube-scheduler's own, which tolerates nodes without a zone.
	DefaultSpread []corev1.TopologySpreadConstraint
	BuiltInSpread bool
	// HardAffinityWeight is the pull of a running pod's required affinity.
	HardAffinityWeight int64
	// IgnoreOthersPreferences skips the affinity score of pods without preferences.
	IgnoreOthersPreferences bool
	// VolumeCurve scores how full storage would be. OwnVolumeCurve says that it is
	// configured, which a scheduler refuses unless that score's feature gate is on.
	VolumeCurve    Curve
	OwnVolumeCurve bool

	kubelet bool
}

// Without returns a copy that lacks some filters.
func (p *Profile) Without(rules ...Rule) *Profile {
	without := *p
	dropped := func(rule Rule) bool { return slices.Contains(rules, rule) }
	without.PreFilters, without.Filters = slices.DeleteFunc(slices.Clone(p.PreFilters), dropped), slices.DeleteFunc(slices.Clone(p.Filters), dropped)
	return &without
}

// Only returns a copy that has one filter, if the profile has it, and no other.
func (p *Profile) Only(rule Rule) *Profile {
	only := *p
	only.PreFilters, only.Filters = nil, nil
	if slices.Contains(p.Filters, rule) {
		only.Filters = []Rule{rule}
	}
	return &only
}

// Weighted is a name with a weight.
type Weighted[T any] struct {
	Name   T
	Weight int64
}

// Strategy is a way to score allocation.
type Strategy int

// The strategies.
const (
	LeastAllocated Strategy = iota
	MostAllocated
	RequestedToCapacityRatio
)

// Curve maps a percentage to a score, along straight lines between points that
// are in ascending order.
type Curve []Point

// Point is a corner of a Curve. Both coordinates go from 0 to 100.
type Point struct{ Percent, Score int64 }

func (c Curve) at(percent int64) int64 {
	for i, to := range c {
		switch {
		case percent > to.Percent:
		case i == 0:
			return to.Score
		default:
			from := c[i-1]
			return from.Score + (to.Score-from.Score)*(percent-from.Percent)/(to.Percent-from.Percent)
		}
	}
	return c[len(c)-1].Score
}

// percent returns how much of a capacity is used, at most 100.
func percent(used, capacity int64) int64 {
	if used >= capacity {
		return 100
	}
	return used * 100 / capacity
}

// HasFilter reports whether Berth has a filter by this name.
func HasFilter(r Rule) bool { return filters[r] != nil }

// HasScore reports whether Berth has a score by this name.
func HasScore(r Rule) bool { return scorers[r] != nil }

// DaemonSetProfile picks the nodes that a DaemonSet's controller makes pods for.
var DaemonSetProfile = &Profile{PreFilters: []Rule{NodeName}, Filters: []Rule{TaintToleration, NodeAffinity}}

// DaemonStaysProfile picks those on which it leaves the pods that it has.
var DaemonStaysProfile = &Profile{PreFilters: DaemonSetProfile.PreFilters, Filters: DaemonSetProfile.Filters, kubelet: true}

// KubeletProfile judges a pod that names its own node. No scheduler sees such a
// pod, so cordons, NoSchedule taints, spread and pod affinity do not hold it back.
var KubeletProfile = &Profile{
	PreFilters: []Rule{NodeName},
	Filters:    []Rule{TaintToleration, NodeAffinity, NodePorts, NodeResourcesFit, NodeDeclaredFeatures},
	kubelet:    true,
}
