// Package rules has each of kube-scheduler's filters and scores, once, in a file
// of its own. Compile turns them into a Plan for one pod: checks, which know
// the nodes that they rule out, and scorers. Everything else that Berth answers
// is built from plans.
package rules

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
)

// Rule is the name of a kube-scheduler plugin.
type Rule string

// The rules that Berth models.
const (
	NodeName             Rule = "NodeName"
	NodeUnschedulable    Rule = "NodeUnschedulable"
	TaintToleration      Rule = "TaintToleration"
	NodeAffinity         Rule = "NodeAffinity"
	NodePorts            Rule = "NodePorts"
	NodeResourcesFit     Rule = "NodeResourcesFit"
	VolumeRestrictions   Rule = "VolumeRestrictions"
	NodeVolumeLimits     Rule = "NodeVolumeLimits"
	VolumeBinding        Rule = "VolumeBinding"
	VolumeZone           Rule = "VolumeZone"
	NodeDeclaredFeatures Rule = "NodeDeclaredFeatures"
	PodTopologySpread    Rule = "PodTopologySpread"
	InterPodAffinity     Rule = "InterPodAffinity"
	BalancedAllocation   Rule = "NodeResourcesBalancedAllocation"
	ImageLocality        Rule = "ImageLocality"
)

// filters add a pod's checks to its plan.
var filters = map[Rule]func(*Plan){
	NodeName:             filterNodeName,
	NodeUnschedulable:    filterCordons,
	TaintToleration:      filterTaints,
	NodeAffinity:         filterNodeAffinity,
	NodePorts:            filterPorts,
	NodeResourcesFit:     filterResources,
	VolumeRestrictions:   filterVolumeRestrictions,
	NodeVolumeLimits:     filterVolumeLimits,
	VolumeBinding:        filterVolumeBinding,
	VolumeZone:           filterVolumeZones,
	NodeDeclaredFeatures: filterFeatures,
	PodTopologySpread:    filterSpread,
	InterPodAffinity:     filterPodAffinity,
	DynamicResources:     filterDevices,
}

// scorers return how a rule scores a pod, or nil if it has nothing to say.
var scorers = map[Rule]func(*Plan) *scorer{
	TaintToleration:    scoreTaints,
	NodeAffinity:       scoreNodeAffinity,
	NodeResourcesFit:   scoreAllocation,
	VolumeBinding:      scoreVolumes,
	PodTopologySpread:  scoreSpread,
	InterPodAffinity:   scorePodAffinity,
	DynamicResources:   scoreDevices,
	BalancedAllocation: scoreBalance,
	ImageLocality:      scoreImages,
}

// Stage is when kube-scheduler applies a check, which decides what it reports.
type Stage int8

// The stages, in order.
const (
	// Veto refuses the pod before any node is looked at.
	Veto Stage = iota - 2
	// Shortlist sets nodes aside by name, unexamined.
	Shortlist
	// PerNode is an ordinary filter.
	PerNode
)

// Check is one of the tests that a rule makes of a node, with one reason for failing it.
type Check struct {
	Rule   Rule
	Reason words.Text // kube-scheduler's words
	Stage  Stage
	// Fails is the nodes that the check rules out, as of the last Filter.
	Fails cluster.NodeSet

	// refresh recomputes Fails. It is nil if placing pods cannot change them.
	refresh func()
	// try follows the check on one node as pods leave it. It is nil if they
	// make no difference, and kube-scheduler then does not look for victims.
	try func(cluster.NodeID) trial
	// incurable, if set, decides that instead: it returns the nodes on which
	// kube-scheduler takes a failure as final.
	incurable func() cluster.NodeSet
	// needs is the request, if the check is that a node has room for one.
	needs cluster.Amount
	// describe divides the check into conditions; one without Fails has the
	// check's. It is nil for a shortlist, if another check rules out as much.
	describe   func() []Condition
	conditions []*Condition
}

// Plan is a pod compiled against a snapshot. It belongs to one goroutine.
//
// A plan compiled against a fork's view serves the pod's replicas too, as long
// as only pods change. A pod with claims needs a new plan each time, since placing
// it changes volumes.
type Plan struct {
	// Gaps are what the rules met and could not decide.
	Gaps []verdict.Gap

	s       *cluster.Snapshot
	pod     *corev1.Pod
	shape   *cluster.Shape
	profile *Profile
	version versions.Minor

	checks  []*Check // in the order that kube-scheduler reports them
	scorers []*scorer
	scoring bool // scorers has been compiled
	arena   *arena
	memory  *Memory
	follower
	neighbours *neighbours // nil until needed, as is
	demands    string      // for its loadKey

	all      cluster.NodeSet // the nodes that exist
	stale    cluster.NodeSet // those whose pods have changed since the last Filter
	among    cluster.NodeSet // those that the last Filter considered
	feasible cluster.NodeSet // and those that passed

	nominees map[cluster.NodeID][]*cluster.Pod // as of the last Filter
	offers   []offer                           // for the claims that wait for a node

	devices *devicePlan // nil unless the pod needs some

	spare [4]cluster.NodeSet // for Diagnose, Curable and emptySpare

	// Two rules' results, which spread needs as well. Nil until computed.
	mismatching, untolerated cluster.NodeSet
}

// Compile prepares the decision for a pod, which has been admitted.
func Compile(s *cluster.Snapshot, profile *Profile, pod *corev1.Pod, shape *cluster.Shape) *Plan {
	return new(Memory).Compile(s, profile, pod, shape)
}

// Compile is Compile for one of many pods on a fork's view.
func (m *Memory) Compile(s *cluster.Snapshot, profile *Profile, pod *corev1.Pod, shape *cluster.Shape) *Plan {
	p := &Plan{s: s, pod: pod, shape: shape, profile: profile, version: s.Version(), arena: arenas.Get().(*arena), memory: m, checks: make([]*Check, 0, 8)}
	p.all, p.feasible, p.stale = p.setOf(s.Nodes()), p.newSet(), p.newSet()
	for _, rule := range profile.Filters {
		filters[rule](p)
	}
	for _, rule := range profile.PreFilters {
		if !slices.Contains(profile.Filters, rule) {
			filters[rule](p)
		}
	}
	slices.SortStableFunc(p.checks, func(a, b *Check) int {
		if a.Stage != b.Stage || a.Stage == PerNode {
			return cmp.Compare(a.Stage, b.Stage)
		}
		return slices.Index(profile.PreFilters, a.Rule) - slices.Index(profile.PreFilters, b.Rule)
	})
	return p
}

// add keeps a check if the profile runs its rule at its stage.
func (p *Plan) add(c *Check) {
	enabled := p.profile.PreFilters
	if c.Stage == PerNode {
		enabled = p.profile.Filters
	}
	if slices.Contains(enabled, c.Rule) {
		p.checks = append(p.checks, c)
	}
}

// Filter returns the nodes, of among or if that is nil of all, that pass every
// check. The set is the plan's, and good until the next Filter. self is the
// pod's "namespace/name", by which its own nomination is told from others'.
func (p *Plan) Filter(self string, among cluster.NodeSet) cluster.NodeSet {
	p.follow(p.s, p.all, p.stale)
	for _, c := range p.checks {
		c.conditions = nil
		if c.refresh != nil {
			c.refresh()
		}
	}

	clear(p.stale)
	p.makeRoomForNominees(self)
	p.wordShortlist()

	p.among = among
	if among == nil {
		p.among = p.all
	}
	p.settleDevices(self)
	copy(p.feasible, p.among)
	for _, c := range p.checks {
		p.feasible.Subtract(c.Fails)
	}
	return p.feasible
}

// Considered returns the nodes that the last Filter chose among.
func (p *Plan) Considered() cluster.NodeSet { return p.among }

// Feasible returns the nodes that the last Filter left.
func (p *Plan) Feasible() cluster.NodeSet { return p.feasible }
