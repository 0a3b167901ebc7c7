package explain

import (
	"cmp"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
)

// Miss is the nodes that fail the same conditions.
type Miss struct {
	Unmet   []*rules.Condition
	Nodes   []cluster.NodeID
	Nearest cluster.NodeID // the one that fails them by the least

	// The rest is set only if no node fits.

	// Meant says that these are among the nodes that the pod is meant for.
	Meant bool
	// Wrong has the ways in which they are not of the kind that it asks for.
	Wrong []*rules.Condition
	// Foreign are those of Unmet that are taints of somebody else's pool.
	Foreign []*rules.Condition
	// Down nodes are cordoned, unwell or leaving. Virtual ones never take a pod like others.
	Down, Virtual bool

	s *cluster.Snapshot
}

// Misses divides the nodes that do not fit by what they fail. Those that the pod is meant
// for come first, and then the nearest.
func Misses(attempt *schedule.Attempt) (misses []*Miss) {
	if attempt.Plan == nil {
		return nil
	}
	conditions, considered := attempt.Plan.Conditions(), attempt.Plan.Considered()
	unaffine, kind := failingAll(termsOf(conditions)), kindConditions(attempt, conditions)
	devices := slices.DeleteFunc(slices.Clone(kind), func(c *rules.Condition) bool { return slices.Contains(conditions, c) })

	// Each condition splits the classes so far into those that fail it and not.
	class, classes := make([]int32, 64*len(considered)), int32(1)
	for _, c := range slices.Concat(conditions, devices) {
		fails := slices.Clone(c.Fails)
		if fails.Intersect(considered); c.Term != 0 {
			fails.Intersect(unaffine)
		}
		split := make([]int32, classes)
		for n := range fails.All() {
			if split[class[n]] == 0 {
				split[class[n]] = classes
				classes++
			}
			class[n] = split[class[n]]
		}
	}
	byClass := make([]*Miss, classes)
	for n := range considered.All() {
		if class[n] == 0 {
			continue
		}
		if byClass[class[n]] == nil {
			byClass[class[n]] = &Miss{Unmet: rules.Unmet(conditions, n), s: attempt.View}
			misses = append(misses, byClass[class[n]])
		}
		byClass[class[n]].Nodes = append(byClass[class[n]].Nodes, n)
	}
	for _, m := range misses {
		m.Nearest = m.NearestFew(1)[0]
	}
	if attempt.Feasible == 0 {
		markMeant(attempt, kind, misses)
	}
	slices.SortFunc(misses, func(a, b *Miss) int {
		return cmp.Or(falseFirst(!a.Meant, !b.Meant), falseFirst(a.Down, b.Down), len(a.Unmet)-len(b.Unmet), cmp.Compare(a.gap(a.Nearest), b.gap(b.Nearest)), len(b.Nodes)-len(a.Nodes),
			cmp.Compare(a.s.Node(a.Nearest).Name, a.s.Node(b.Nearest).Name))
	})
	return misses
}

// gap measures a failure: 1 for each condition, less for one that is nearly met.
func (m *Miss) gap(n cluster.NodeID) (gap float64) {
	for _, c := range m.Unmet {
		switch cause := c.Cause.(type) {
		case rules.Request:
			gap += 1 - float64(max(cause.Free(n), 0))/float64(cause.Value)
		case rules.DevicePart:
			if gap++; cause.Kind == rules.DeviceCount && !cause.Option.All() {
				gap -= float64(cause.Free(n)) / float64(cause.Option.Count)
			}
		case rules.Skew:
			gap += 1 - 1/float64(1+max(cause.Excess(n), 0))
		default:
			gap++
		}
	}
	return gap
}

// NearestFew returns the nodes that fail by the least, in order.
func (m *Miss) NearestFew(count int) []cluster.NodeID {
	return lowest(m.s, m.Nodes, count, m.gap)
}

// lowest returns the count nodes with the lowest keys, in order and then by name.
func lowest(s *cluster.Snapshot, nodes []cluster.NodeID, count int, key func(cluster.NodeID) float64) []cluster.NodeID {
	type keyed struct {
		n   cluster.NodeID
		key float64
	}
	order := func(a, b keyed) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Compare(s.Node(a.n).Name, s.Node(b.n).Name)
	}
	count = min(count, len(nodes))
	if count == 0 {
		return nil
	}
	best := make([]keyed, 0, 2*count)
	trim := func() {
		slices.SortFunc(best, order)
		best = best[:count]
	}
	trimmed := false
	for _, n := range nodes {
		if next := (keyed{n, key(n)}); !trimmed || order(next, best[count-1]) < 0 {
			best = append(best, next)
			if len(best) == cap(best) {
				trim()
				trimmed = true
			}
		}
	}
	trim()
	chosen := make([]cluster.NodeID, count)
	for i := range chosen {
		chosen[i] = best[i].n
	}
	return chosen
}
