// Package explain gives an account of one decision, from the conditions of its
// plan: how many nodes each leaves, which of them cannot hold together, and how
// each node fares.
package explain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
)

// Clause is one condition on a pod's node.
type Clause struct {
	Rule rules.Rule
	Path string // in the submitted object; empty if the cluster imposes it
	Text string // what a node must have
}

// Account is why a decision came out as it did.
type Account struct {
	// Summary is the gist, in one sentence.
	Summary string
	// Headline is the cause in it, without the pod's name.
	Headline string
	// Nodes that fit come first, the chosen one and then by score; then the
	// others, nearest misses first.
	Nodes     []NodeVerdict
	Groups    []Group
	Funnel    []Step
	Conflicts []Conflict
	// Limits names each bound that a search reached.
	Limits []string
}

// Options say how much to list.
type Options struct {
	// MaxNodes bounds Nodes and Groups. Zero means no bound.
	MaxNodes int
	// Only, if set, is the only node to list besides the chosen one.
	Only string
	// Locate turns a path in the pod into one in the submitted object.
	Locate func(string) string
	// Replicas is how many pods the workload wants, or zero if that is not known.
	Replicas int
}

// subject is a decision under examination.
type subject struct {
	*schedule.Attempt
	Options
	conditions []*rules.Condition
	misses     []*Miss
	injections []admit.Injection
}

// Of accounts for an attempt and its Misses, before its batch goes on.
func Of(attempt *schedule.Attempt, misses []*Miss, options Options) Account {
	s := &subject{Attempt: attempt, Options: options, misses: misses, injections: attempt.Injections()}
	var a Account
	if attempt.Plan != nil {
		s.conditions = attempt.Plan.Conditions()
		a = Account{Nodes: s.nodes(), Groups: s.groups(), Funnel: s.funnel()}
		if attempt.Feasible == 0 && attempt.Considered > 0 {
			a.Conflicts, a.Limits = s.conflicts()
		}
	}
	headline := s.headline(&a)
	summary := s.summary(&a, headline)
	if len(a.Conflicts) > 0 && s.Outcome == schedule.Unschedulable {
		summary = s.withSetters(summary, a.Conflicts[0])
	}
	a.Summary, a.Headline = summary.For(s.Namer()), headline.For(s.Namer())
	return a
}

func (s *subject) clause(c *rules.Condition) Clause { return s.worded(c.Rule, s.pathOf(c), c.Text) }

func (s *subject) worded(rule rules.Rule, path string, text words.Text) Clause {
	return Clause{rule, words.FieldFor(s.Namer(), path), text.For(s.Namer())}
}

// pathOf returns where the submitted object asks for a condition.
func (s *subject) pathOf(c *rules.Condition) string {
	switch {
	case c.Path == "":
		return ""
	case slices.ContainsFunc(s.injections, func(i admit.Injection) bool { return i.By == "RuntimeClass" && i.Path == c.Path }):
		return s.Locate("spec.runtimeClassName")
	case !s.setter(c).Empty():
		return ""
	}
	return s.Locate(s.asWritten(c.Path))
}

// setter names whoever has put a condition in the pod, if its template has no say in it.
func (s *subject) setter(c *rules.Condition) words.Text {
	for _, i := range s.injections {
		switch {
		case c.Path != i.Path && !strings.HasPrefix(c.Path, i.Path+"."):
		case i.Source != nil:
			return i.Source.Who
		case i.By == "PodNodeSelector":
			return words.Say("its namespace's node selector")
		}
	}
	return words.Text{}
}

// asWritten takes from the number of an init container those that were put before it.
func (s *subject) asWritten(path string) string {
	const prefix = "spec.initContainers["
	index := func(path string) (n int, rest string) {
		number, rest, _ := strings.Cut(strings.TrimPrefix(path, prefix), "]")
		n, _ = strconv.Atoi(number)
		return n, rest
	}
	if !strings.HasPrefix(path, prefix) {
		return path
	}
	own, rest := index(path)
	written := own
	for _, i := range s.injections {
		if n, more := index(i.Path); strings.HasPrefix(i.Path, prefix) && more == "" && n < own {
			written--
		}
	}
	return prefix + strconv.Itoa(written) + "]" + rest
}

// withSetters adds to a summary who has set the parts of a conflict that the user has not.
func (s *subject) withSetters(summary words.Text, conflict Conflict) words.Text {
	for _, c := range s.conditions {
		if who := s.setter(c); !who.Empty() && slices.Contains(conflict.Clauses, s.clause(c)) {
			summary = words.Say("%s The need for %s comes from %s, not from its template.", summary, c.Text, who)
		}
	}
	return summary
}

func (s *subject) nodeName(n cluster.NodeID) string {
	return words.Node(s.View.Node(n).Name).For(s.Namer())
}
