package fixes

import (
	"cmp"
	"context"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/evidence"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// The bounds of a search.
const (
	maxFixes     = 5
	maxEdits     = 6      // in one fix
	enoughProofs = 32     // besides those of new nodes, if one has worked
	maxProofs    = 128    // if none has
	maxDecisions = 20_000 // in all proofs together; one that has begun is finished
	// maxClassesApart keeps drastic fixes from being offered beside one that costs next to nothing.
	maxClassesApart = 3
)

// Problem is a question in which a pod is not placed.
type Problem struct {
	// Base is the inventory that the question is asked of.
	Base *cluster.Snapshot
	// Target is the pod, or the controller that it comes from.
	Target manifest.Object
	// Labels are the pod's, which tell the templates of a target that has several apart.
	Labels map[string]string
	// Submitted and StalePod are those of any Patch to it.
	Submitted bool
	StalePod  string
	// Remaining counts the pod and its replicas after it.
	Remaining int
	// Ask asks again, with something supposed. It shows visit the pod's attempt, or an earlier one that fails.
	Ask func(supposed Supposition, visit func(*schedule.Attempt)) (Tally, error)
	// FixedNodes says that the question is about given nodes, so none can be added.
	FixedNodes bool
	// Options are those of its decisions.
	Options schedule.Options
	// Catalog, which may be nil, has more kinds of node to add.
	Catalog *supply.Catalog
	// Namer words the fixes.
	Namer words.Namer
}

// Supposition is a draft's edits, made.
type Supposition struct {
	// Edited is nil if the target's pods stay as they are. Recreated says that it does not allow the edits in place.
	Edited    manifest.Object
	Recreated bool
	Changes   []manifest.Record
	Ceilings  []evidence.Ceiling
	// Judge, unless nil, is told of every decision, and they are worded for its reader.
	Judge *verdict.Tally
}

// Tally counts the pods of one asking.
type Tally struct{ Pods, Decided, Placed int }

// Result is what a search found.
type Result struct {
	Fixes     []Fix  // those that give up least first
	NoFix     string // why there are none
	MoreNodes MoreNodes
	// NoNode says why no source has a node for the pod as things are, and what node it takes.
	NoNode []string
	Limits []string // each bound that it reached
}

// Search is a search that has seen the failure, and can run after its batch is gone.
type Search struct {
	Problem
	owners   []manifest.Key // the target, and the objects through which it has pods
	queue    []draft
	newNodes *newNodes // nil if the question does not arise
	// nodeFor finds a node to add for the pod once it is corrected. It is nil when it has been used.
	nodeFor func(*schedule.Attempt) (*edit, error)
	// passedOver says that a bound kept drafts from being made.
	passedOver bool
	// hopeless says why there may be no fix.
	hopeless words.Text

	proven            []proof
	proofs, decisions int
}

type proof struct {
	draft
	Fix
	edited   manifest.Object
	supposed Supposition
}

// Begin takes from an attempt and its misses all that a search needs of it.
func Begin(ctx context.Context, problem Problem, attempt *schedule.Attempt, misses []*explain.Miss) (s *Search, err error) {
	s = &Search{Problem: problem, owners: workload.Owners(problem.Base, manifest.KeyOf(problem.Target))}
	s.queue, s.hopeless = append(each(s.remake(attempt)), s.propose(attempt, misses)...), s.whyHopeless(attempt, misses)
	if attempt.Plan != nil && !s.FixedNodes && attempt.Admitted().Spec.NodeName == "" {
		s.nodeFor = func(corrected *schedule.Attempt) (*edit, error) { return s.firstNode(ctx, corrected) }
		s.newNodes, err = s.proposeNodes(ctx, attempt, misses)
	}
	return s, err
}

// Run tries drafts, those that give up least first. One that fails is extended by what its
// failure suggests, so that edits combine where one is not enough.
func (s *Search) Run() (result Result, err error) {
	more, whyNot, err := s.tryNodes()
	if err != nil {
		return Result{}, err
	}
	result.MoreNodes, result.NoNode = more, words.AllFor(s.Namer, whyNot)
	s.proofs = 0
	for len(s.queue) > 0 && len(s.proven) < maxFixes {
		slices.SortStableFunc(s.queue, draft.compareToTry)
		if s.proofs >= enoughProofs/2 && len(s.proven) == 0 { // the pod has many faults: see one way through to its end
			slices.SortStableFunc(s.queue, func(a, b draft) int { return len(b) - len(a) })
		}
		next := s.queue[0]
		s.queue = s.queue[1:]
		if slices.ContainsFunc(s.proven, func(p proof) bool {
			return p.supersedes(next)
		}) {
			continue
		}
		bound := enoughProofs
		if len(s.proven) == 0 {
			bound = maxProofs
		}
		if s.proofs >= bound || s.decisions >= maxDecisions && s.proofs > 0 {
			result.Limits = append(result.Limits, words.Say("the search for fixes stopped at its bound of %d proofs or %d decisions, with %d ideas untried",
				bound, maxDecisions, len(s.queue)+1).String())
			break
		}
		if _, err := s.prove(next, next[0].about != remade); err != nil {
			return Result{}, err
		}
	}
	if s.passedOver && len(s.proven) < maxFixes {
		result.Limits = append(result.Limits, words.Say("fixes were sought for the %d nearest groups of nodes, with up to %d edits", maxMisses, maxEdits).String())
	}
	slices.SortStableFunc(s.proven, func(a, b proof) int {
		return cmp.Or(int(a.class()-b.class()), b.Placed-a.Placed, a.compare(b.draft))
	})
	if len(s.proven) == 0 {
		result.NoFix = s.hopeless.For(s.Namer)
	} else if s.proven[0].corrects() {
		result.NoNode = nil // nobody wants the node that would suit a mistake
	}
	for _, p := range s.proven {
		p.Edits = words.Each(p.distinct(), func(e *edit) Edit { return e.worded(s.Namer) })
		p.Cost, p.CostClass = p.cost().For(s.Namer), p.class()
		name := func(node string) string { return words.Node(node).For(s.Namer) }
		p.Node, p.Opened = name(p.Node), words.Each(p.Opened, name)
		if p.edited != nil {
			p.Patch = &Patch{
				Target: manifest.KeyOf(s.Target), JSON: p.patch(s.Target, p.edited),
				Recreate: p.recreates(s.Target), Submitted: s.Submitted, StalePod: s.StalePod, ManagedBy: managerOf(s.Target),
			}
		}
		result.Fixes = append(result.Fixes, p.Fix)
	}
	return result, nil
}

// supersedes reports whether a fix leaves no reason to try a draft.
func (p proof) supersedes(d draft) bool {
	dearerWayOn := len(p.draft) > 1 && d[0] == p.draft[0] && d.class() > p.class()
	return d.desperate() || d.class() > p.class()+maxClassesApart || dearerWayOn || d.includes(p.draft)
}

// prove asks the question with a draft's edits made, and keeps it if it works.
func (s *Search) prove(d draft, extend bool) (proven bool, err error) {
	edited, effective := d.editedCopy(&s.Problem)
	if !effective {
		return false, nil
	}
	fix := Fix{Changes: d.records(s.Base)}
	supposed := Supposition{Edited: edited, Recreated: d.recreates(s.Target), Changes: fix.Changes, Ceilings: d.ceilings()}
	if edited == nil && (supposed.Ceilings != nil || d[0].about == remade) { // they hold for its next pod
		supposed.Edited, supposed.Recreated = s.Target.DeepCopyObject().(manifest.Object), true
	}
	var failure error
	tally, err := s.Ask(supposed, func(attempt *schedule.Attempt) {
		proven = attempt.Outcome == schedule.Placed && !supply.Virtual(attempt.View.Node(attempt.Chosen))
		if proven {
			fix.Node, fix.Feasible, fix.Opened = attempt.Node, attempt.Feasible, explain.Examples(attempt.View, attempt.Plan.Feasible())
		} else if extend && attempt.Outcome != schedule.Placed {
			failure = s.extend(d, attempt)
		}
	})
	err = cmp.Or(err, failure)
	s.proofs, s.decisions = s.proofs+1, s.decisions+tally.Decided
	if err != nil || !proven {
		return false, err
	}
	fix.Placed, fix.Pods = tally.Placed, tally.Pods
	s.proven = append(s.proven, proof{d, fix, edited, supposed})
	return true, nil
}

// extend queues a draft that was not enough, with what its failure suggests.
func (s *Search) extend(d draft, attempt *schedule.Attempt) error {
	const branches = 3
	misses := explain.Misses(attempt)
	more := s.propose(attempt, misses)
	// A pod that has been corrected may be meant for nodes that no source was asked about.
	if meant := explain.Meant(misses); s.nodeFor != nil && d.class() == Nothing && attempt.Outcome == schedule.Unschedulable &&
		len(meant) > 0 && slices.ContainsFunc(meant[0].Unmet, isCrowding) && !slices.ContainsFunc(more, func(d draft) bool { return d.class() == Nothing }) {
		node, err := s.nodeFor(attempt)
		if s.nodeFor = nil; err != nil {
			return err
		}
		more = append(more, each(node)...)
	}
	slices.SortStableFunc(more, draft.compareToTry)
	for _, rest := range firstFew(more, branches) {
		if len(d)+len(rest) <= maxEdits {
			s.queue = append(s.queue, slices.Concat(d, rest))
		} else {
			s.passedOver = true
		}
	}
	return nil
}
