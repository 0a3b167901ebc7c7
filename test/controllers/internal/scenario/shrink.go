package scenario

import (
	"maps"
	"reflect"
	"slices"
)

// Cut makes a scenario smaller. Several cuts of one scenario can be made together.
type Cut func(*Scenario)

// optional are the fields of a workload that a cut may clear.
var optional = []string{
	"Tolerates", "Volume", "Recreate", "OnDelete", "Parallel", "Partition",
	"MaxFailedIndexes", "FailurePolicy", "AwaitsFailure",
}

// Cuts returns the ways to make a scenario smaller, the largest first. None takes away what
// keeps chance out, though some leave a scenario that the API server refuses.
func (s *Scenario) Cuts() (cuts []Cut) {
	for i, w := range s.Workloads {
		if len(s.Workloads) > 1 && w.Name != s.Action.Workload {
			cuts = append(cuts, func(s *Scenario) { s.Workloads[i].Kind = "" })
		}
	}
	for i, step := range s.SetUp {
		if step.Verb != Price {
			cuts = append(cuts, func(s *Scenario) { s.SetUp[i].Verb = "" })
		}
	}
	for i := range s.Budgets {
		cuts = append(cuts, func(s *Scenario) { s.Budgets[i].Covers = nil })
	}
	for i := range s.Nodes {
		cuts = append(cuts, func(s *Scenario) { s.Nodes[i].Zone = "" })
	}
	for i, w := range s.Workloads {
		for _, field := range optional {
			if !reflect.ValueOf(w).Elem().FieldByName(field).IsZero() {
				cuts = append(cuts, func(s *Scenario) { reflect.ValueOf(s.Workloads[i]).Elem().FieldByName(field).SetZero() })
			}
		}
		if w.Replicas > 1 {
			cuts = append(cuts, func(s *Scenario) { s.Workloads[i].Replicas-- })
		}
	}
	return cuts
}

// With returns a copy with cuts made, less all that refers to what they took.
func (s *Scenario) With(cuts ...Cut) *Scenario {
	s = s.Clone()
	for _, cut := range cuts {
		cut(s)
	}
	s.Workloads = slices.DeleteFunc(s.Workloads, func(w *Workload) bool { return w.Kind == "" })
	s.Nodes = slices.DeleteFunc(s.Nodes, func(n *Node) bool { return n.Zone == "" })
	gone := func(workload string) bool { return workload != "" && s.Workload(workload) == nil }
	s.SetUp = slices.DeleteFunc(s.SetUp, func(step *Step) bool { return step.Verb == "" || gone(step.Workload) })
	s.Budgets = slices.DeleteFunc(s.Budgets, func(b *Budget) bool { return b.Covers == nil || gone(b.Covers[0]) })
	for _, w := range s.Workloads {
		w.Prefers = slices.DeleteFunc(w.Prefers, func(name string) bool { return s.Node(name) == nil })
	}
	for _, n := range s.Nodes {
		maps.DeleteFunc(n.Slots, func(workload string, _ int) bool { return gone(workload) })
	}
	return s
}
