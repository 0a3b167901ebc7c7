package whatif

import (
	"maps"
	"slices"
	"strings"
	"sync"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Budget is a disruption budget that the changes run into.
type Budget struct {
	Name    string // "namespace/name"
	Verdict BudgetState
	// Wanted is how many of its pods must be healthy. Before, Lowest and After are
	// how many are: at first, until replacements are ready, and in the end.
	Wanted, Before, Lowest, After int
	// Why is the reason why it BlocksDrain.
	Why string
}

// BudgetState is how a budget fares. The values are those of the API.
type BudgetState int

// The states.
const (
	BlocksDrain BudgetState = iota + 1
	Broken
	BrokenBriefly // until replacements are ready
)

// budgets is the disruption controller. It counts pods in the inventory, not in a
// budget's status, which knows nothing of hypothetical changes.
type budgets struct {
	start    *cluster.Snapshot // before any pod was moved
	censuses *sync.Map         // of Base, by *cluster.Budget; nil if no other simulation shares them
	guards   map[string]*guard // by "namespace/name"
	byShape  map[*cluster.Shape][]*guard
	poked    []*guard
	// changes counts the pods that have got a node, or gone.
	changes int
}

// guard is one budget's books.
type guard struct {
	*cluster.Budget
	path          string
	atStart       *census
	change, least int // in healthy pods since the start: now, and at the worst
	newOwners     []*cluster.Shape
	hit           bool // the changes have taken a pod of its away

	// A drain waits to evict these. The shared are under other budgets too.
	ready, unready, shared []*pod
	poked                  bool
}

// census is a budget's pods in one snapshot.
type census struct {
	healthy int
	owners  []*cluster.Shape // one for each controller
}

func takeBudgetCensus(s *cluster.Snapshot, budget *cluster.Budget) *census {
	c, query, seen := new(census), cluster.NewQuery(budget.Selector, budget.Namespace), map[cluster.ControllerRef]bool{}
	for shape := range s.Find(&query) {
		if !shape.Finished && !shape.Terminating {
			c.healthy += s.Ready(shape)
		}
		if shape.Controller.Kind != "" && !seen[shape.Controller] {
			seen[shape.Controller], c.owners = true, append(c.owners, shape)
		}
	}
	slices.SortFunc(c.owners, func(a, b *cluster.Shape) int { return strings.Compare(a.Controller.Name, b.Controller.Name) })
	return c
}

func (sim *simulation) censusOf(g *guard) *census {
	if g.atStart == nil && sim.censuses != nil {
		known, _ := sim.censuses.Load(g.Budget)
		g.atStart, _ = known.(*census)
	}
	if g.atStart == nil {
		g.atStart = takeBudgetCensus(sim.start, g.Budget)
		if sim.censuses != nil {
			sim.censuses.Store(g.Budget, g.atStart)
		}
	}
	return g.atStart
}

func (sim *simulation) healthy(g *guard) int { return sim.censusOf(g).healthy + g.change }

func (sim *simulation) guardsOf(shape *cluster.Shape) []*guard {
	shape = sim.start.ForBudgets(shape)
	guards, known := sim.byShape[shape]
	if known {
		return guards
	}
	for _, budget := range sim.start.BudgetsSelecting(shape) {
		path := budget.Namespace + "/" + budget.Name
		if sim.guards[path] == nil {
			if sim.guards == nil {
				sim.guards = map[string]*guard{}
			}
			sim.guards[path] = &guard{Budget: budget, path: path}
		}
		guards = append(guards, sim.guards[path])
	}
	if sim.byShape == nil {
		sim.byShape = map[*cluster.Shape][]*guard{}
	}
	sim.byShape[shape] = guards
	return guards
}

// countHealthy hears of each change in a pod's state.
func (sim *simulation) countHealthy(p *pod, from workload.State) {
	if p.Pod == nil {
		return
	}
	sim.changes += oneIf(p.State == workload.Unready || !p.State.Live())
	for _, g := range sim.guardsOf(p.Pod.Shape) {
		g.change += oneIf(p.State == workload.Ready) - oneIf(from == workload.Ready)
		g.least = min(g.least, g.change)
		g.hit = g.hit || from == workload.Ready && p.Cause != workload.Retired && !sim.inheriting && !tied(p.Pod)
		if from == workload.Asked && p.Pod.Controller.Kind != "" &&
			!slices.ContainsFunc(g.newOwners, func(shape *cluster.Shape) bool { return shape.Controller == p.Pod.Controller }) {
			g.newOwners = append(g.newOwners, p.Pod.Shape)
		}
		g.poke(sim)
	}
}

// standing is what a budget asks.
type standing struct {
	wanted, expected int
	// shut is why it allows no eviction however many pods are healthy, if that is so.
	shut words.Text
}

func (sim *simulation) standingOf(g *guard) (s standing) {
	spec := &g.Spec
	switch {
	case spec.MaxUnavailable == nil && spec.MinAvailable == nil:
		return standing{shut: words.Say("it has neither minAvailable nor maxUnavailable, and so allows no eviction")}
	case workload.CountsReplicas(g.Budget):
		s.expected, s.shut = sim.expectedBy(g)
	}
	s.wanted = workload.HealthyWanted(g.Budget, s.expected)
	return s
}

// expectedBy adds up the replicas that the controllers of a budget's pods ask for.
func (sim *simulation) expectedBy(g *guard) (expected int, shut words.Text) {
	const advice = "; a number as minAvailable needs no such count"
	counted, guessed := map[manifest.Key]bool{}, false
	for _, sample := range slices.Concat(sim.censusOf(g).owners, g.newOwners) {
		direct := sample.Owner()
		owner := sim.Memo.ManagerOf(sim.s, sample)
		if counted[owner] || !sim.selectsAnyOf(g, direct) {
			continue
		}
		counted[owner] = true
		object, traits, replicas := sim.Memo.Object(sim.s, owner), workload.TraitsOf(owner.Kind), int32(0)
		if object != nil && traits.Scales {
			replicas, _ = workload.Of(object).Replicas()
		}
		switch {
		case traits != workload.Traits{} && !traits.Scales && !owner.Kind.IsCustom():
			shut = words.Say("it also selects a pod of %s, which has no scale, so Kubernetes cannot tell how many pods to expect and allows no eviction"+advice, owner)
		case object != nil && traits.Scales:
			expected += int(replicas)
			guessed = guessed || cluster.ControllerOf(object).Kind != "" && workload.IsIntermediate(owner.Kind)
		default:
			expected, guessed = expected+livePodsOf(sim.start, g.Budget, direct), true
		}
	}
	failed := slices.ContainsFunc(g.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == policyv1.SyncFailedReason })
	switch {
	case !shut.Empty():
	case guessed && failed:
		shut = words.Say("its status says that Kubernetes cannot tell how many pods to expect, so it allows no eviction" + advice)
	case guessed && g.Status.ExpectedPods > 0:
		expected = int(g.Status.ExpectedPods)
	case expected == 0:
		shut = words.Say("none of its pods has a controller that asks for replicas, so it expects none and allows no eviction" + advice)
	}
	return expected, shut
}

func (sim *simulation) selectsAnyOf(g *guard, owner manifest.Key) bool {
	for _, family := range sim.s.ShapesOf(owner) {
		for range sim.s.Matching(family, g.Selector) {
			return true
		}
	}
	return false
}

func livePodsOf(s *cluster.Snapshot, budget *cluster.Budget, owner manifest.Key) (pods int) {
	for _, family := range s.ShapesOf(owner) {
		for shape := range s.Matching(family, budget.Selector) {
			pods += int(s.Replicas(shape)) * oneIf(!shape.Finished && !shape.Terminating)
		}
	}
	return pods
}

func (sim *simulation) judgeBudgets() {
	for _, path := range slices.Sorted(maps.Keys(sim.guards)) {
		g := sim.guards[path]
		blocked := g.blocked()
		if !g.hit && len(blocked) == 0 {
			continue
		}
		s := sim.standingOf(g)
		b := Budget{Name: path, Wanted: s.wanted, Before: sim.censusOf(g).healthy, After: sim.healthy(g)}
		b.Lowest = b.Before + g.least
		if sim.start != sim.Base {
			b.Before = takeBudgetCensus(sim.Base, g.Budget).healthy
		}
		switch {
		case len(blocked) > 0:
			b.Verdict, b.Why = BlocksDrain, sim.whyBlocked(g, s, blocked).For(sim.Options.Namer)
		case b.After < min(b.Wanted, b.Before):
			b.Verdict = Broken
		case b.Lowest < min(b.Wanted, b.Before):
			b.Verdict = BrokenBriefly
		default:
			continue
		}
		sim.Budgets = append(sim.Budgets, b)
		for _, p := range blocked {
			if guards := sim.guardsOf(p.Pod.Shape); guards[0] == g {
				names := words.Each(guards, func(g *guard) words.Word { return words.Name(g.Name) })
				sim.stay(p, words.Say("the Eviction API refuses it, for %s %s", words.Plain([]string{"budget", "budgets"}[oneIf(len(names) > 1)]), words.List(names)))
			}
		}
	}
}

func (sim *simulation) whyBlocked(g *guard, s standing, blocked []*pod) words.Text {
	healthy := sim.healthy(g)
	text := words.Say("it wants %d healthy, and has %d", s.wanted, healthy)
	if i := slices.IndexFunc(g.shared, func(p *pod) bool { return p.State.Live() }); i >= 0 {
		names := words.Each(sim.guardsOf(g.shared[i].Pod.Shape), func(g *guard) words.Word { return words.Name(g.Name) })
		return words.Say("more than one budget selects %s (%s), and the Eviction API refuses such a pod", words.Pod(g.shared[i].Path), words.List(names))
	}
	switch {
	case !s.shut.Empty():
		return s.shut
	case !slices.ContainsFunc(blocked, func(p *pod) bool { return p.State == workload.Ready }):
		return words.Say("%s, so even %s, which is not ready, must stay; unhealthyPodEvictionPolicy: AlwaysAllow would let it go", text, words.Pod(blocked[0].Path))
	case g.change < 0:
		return words.Say("%s, as pods that have gone are not all replaced by ready ones", text)
	case s.expected > healthy:
		return words.Say("%s of the %d that their controllers ask for", text, s.expected)
	case healthy == s.wanted:
		return words.Say("%s, so none can be spared", text)
	}
	return text
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
