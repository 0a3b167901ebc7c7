package gate

import (
	"cmp"
	"slices"

	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Answer is what a release would do. The API's GateResponse describes its parts.
type Answer struct {
	verdict.Judgement
	Workloads []*Workload
	Notes     []string
	Growth    supply.Growth
}

// Workload is one that the release holds, prunes or harms.
type Workload struct {
	verdict.Judgement
	Name     string
	Change   Change
	Place    manifest.Place
	Findings []Finding
	// Pods is how many new pods get a node, and Sample the decision on one of them.
	Pods   int
	Sample *schedule.Decision

	key   manifest.Key
	tally verdict.Tally
}

// Change is what a release does to a workload. The values are those of the API.
type Change int

// The changes.
const (
	New Change = iota + 1
	Updated
	Scaled
	Unchanged
	Hook
	Skipped
	Pruned
	Affected
)

// Finding is one thing that there is to say about a workload.
type Finding struct {
	// Rule is promised never to change: it names the finding in SARIF.
	Rule    string
	Verdict verdict.Verdict // Yes if it only informs
	Message string
	Fix     *fixes.Fix
}

// The rules.
const (
	podsDoNotRun   = "pods-do-not-run"
	rolloutStalls  = "rollout-stalls"
	refused        = "update-refused"
	denied         = "policy-denies"
	preempts       = "preempts"
	displaced      = "displaced"
	nextPodFails   = "next-pod-fails"
	doesNotSurvive = "does-not-survive"
	notJudged      = "not-judged"
	alreadyFailing = "already-failing"
	noRoomToScale  = "no-room-to-scale"
	namesake       = "namesake"
	warning        = "warning"
)

// entry returns a workload's part of the answer. Those that the reader may not know of share one.
func (g *gate) entry(key manifest.Key) *Workload {
	if !g.knows(key.Namespace) {
		key = manifest.Key{}
	}
	if g.entries[key] == nil {
		w := &Workload{key: key, Name: key.Kind.Name() + "/" + key.Path(), Change: Affected, tally: verdict.Tally{Namer: g.namer}}
		if key == (manifest.Key{}) {
			w.Name = words.Hidden
		}
		g.entries[key], g.Workloads = w, append(g.Workloads, w)
	}
	return g.entries[key]
}

func (g *gate) knows(namespace string) bool { return g.namer == nil || g.namer.Knows(namespace) }

func (w *Workload) add(f Finding) {
	if !slices.ContainsFunc(w.Findings, func(old Finding) bool { return old.Rule == f.Rule && old.Message == f.Message }) {
		w.Findings = append(w.Findings, f)
	}
}

func (w *Workload) inform(rule string, text words.Text) {
	w.add(Finding{Rule: rule, Verdict: verdict.Yes, Message: text.For(w.tally.Namer)})
}

// fail takes a fix that may be nil.
func (w *Workload) fail(rule string, cause verdict.Kind, count int, text words.Text, fix *fixes.Fix) {
	if w.Name == words.Hidden {
		text, fix = words.Say("the release harms workloads in other namespaces"), nil
	}
	w.tally.Include([]verdict.Cause{{Kind: cause, Count: count, Example: w.Name}})
	w.add(Finding{Rule: rule, Verdict: verdict.No, Message: text.For(w.tally.Namer), Fix: fix})
}

func (w *Workload) doubt(unknowns []verdict.Cause) {
	w.tally.Doubt(unknowns, func() words.Text { return words.Say("%s", words.Worded(w.Name)) })
}

// finish gives the verdicts, and puts what fails first.
func (g *gate) finish() *Answer {
	whole := verdict.Tally{Namer: g.namer}
	for _, w := range g.Workloads {
		w.Judgement = w.tally.Judgement()
		for _, cause := range w.Causes {
			if cause.Kind.Verdict() == verdict.Unknown {
				w.add(Finding{Rule: notJudged, Verdict: verdict.Unknown, Message: cause.Message})
			}
		}
		slices.SortStableFunc(w.Findings, func(a, b Finding) int { return gravestFirst(a.Verdict, b.Verdict) })
		whole.Include(w.Causes)
	}
	slices.SortStableFunc(g.Workloads, func(a, b *Workload) int { return gravestFirst(a.Verdict, b.Verdict) })
	g.Judgement = whole.Judgement()
	return &g.Answer
}

func gravestFirst(a, b verdict.Verdict) int {
	order := []verdict.Verdict{verdict.No, verdict.Unknown, verdict.Yes}
	return cmp.Compare(slices.Index(order, a), slices.Index(order, b))
}
