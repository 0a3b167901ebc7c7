// Package verdict decides whether an answer is yes, no or unknown, from its causes.
package verdict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/words"
)

// Verdict is an answer in one word. The values are those of the API.
type Verdict int

// The verdicts.
const (
	Yes     Verdict = iota + 1 // all that bears on the question was judged
	No                         // something is shown to fail
	Unknown                    // nothing is, but something that could fail was not judged
)

// Judgement is a verdict with its causes.
type Judgement struct {
	Verdict Verdict
	// Causes has those of a no first. A no lists what was not judged too.
	Causes []Cause
}

// Cause is one reason why a verdict is not yes. The API's Cause describes the fields.
type Cause struct {
	Kind    Kind
	Message string
	Count   int
	Example string
	Accept  []string
	Remedy  string
}

// Gap is something that bears on a pod, and that Berth cannot judge.
type Gap struct {
	Kind Kind
	Text words.Text
	// Names are those by which a user can accept it, the most exact first.
	Names []words.Word
	// Remedy, unless empty, takes the place of its kind's.
	Remedy string
}

// Accepted are the names of the gaps that a user takes to be harmless.
type Accepted []string

// Has reports whether a name is accepted, in any case.
func (a Accepted) Has(name string) bool {
	return slices.ContainsFunc(a, func(accepted string) bool { return strings.EqualFold(accepted, name) })
}

// Unknowns words the gaps that are not accepted.
func (a Accepted) Unknowns(namer words.Namer, gaps []Gap) (causes []Cause) {
	for _, gap := range gaps {
		if slices.ContainsFunc(gap.Names, func(name words.Word) bool { return a.Has(name.Text) }) {
			continue
		}
		names := words.Each(gap.Names, func(name words.Word) string { return name.For(namer) })
		causes = append(causes, Cause{Kind: gap.Kind, Message: gap.Text.For(namer), Accept: slices.Compact(names), Remedy: cmp.Or(gap.Remedy, kinds[gap.Kind].remedy)})
	}
	return causes
}

// Tally gathers causes. The zero value has none, and words them for a reader who may
// know everything.
type Tally struct {
	Namer    words.Namer
	failures []Cause
	unknowns []Cause
	position map[string]int // in unknowns, by message
}

// Fail counts one more thing that fails in some way. The first of each kind is its example.
func (t *Tally) Fail(kind Kind, example words.Text) {
	i := slices.IndexFunc(t.failures, func(c Cause) bool { return c.Kind == kind })
	if i < 0 {
		i, t.failures = len(t.failures), append(t.failures, Cause{Kind: kind, Example: example.For(t.Namer)})
	}
	t.failures[i].Count++
}

// Fails reports whether anything has failed.
func (t *Tally) Fails() bool { return len(t.failures) > 0 }

// Doubt counts one more thing that some unknowns bear on. example is called for those
// that are new.
func (t *Tally) Doubt(unknowns []Cause, example func() words.Text) {
	for _, unknown := range unknowns {
		unknown.Count = 1
		if c := t.add(unknown); c.Example == "" {
			c.Example = example().For(t.Namer)
		}
	}
}

func (t *Tally) add(unknown Cause) *Cause {
	i, known := t.position[unknown.Message]
	if known {
		t.unknowns[i].Count += unknown.Count
		return &t.unknowns[i]
	}
	if t.position == nil {
		t.position = map[string]int{}
	}
	t.position[unknown.Message], t.unknowns = len(t.unknowns), append(t.unknowns, unknown)
	return &t.unknowns[len(t.unknowns)-1]
}

// Include adds the causes of a part of the answer.
func (t *Tally) Include(causes []Cause) {
	for _, cause := range causes {
		i := slices.IndexFunc(t.failures, func(c Cause) bool { return c.Kind == cause.Kind })
		switch {
		case cause.Kind.Verdict() == Unknown:
			t.add(cause)
		case i < 0:
			t.failures = append(t.failures, cause)
		default:
			t.failures[i].Count += cause.Count
		}
	}
}

// Judgement returns the verdict so far.
func (t *Tally) Judgement() Judgement {
	j := Judgement{Verdict: Yes, Causes: slices.Concat(t.failures, t.unknowns)}
	for i := range t.failures {
		j.Causes[i].Message = j.Causes[i].Kind.describe(j.Causes[i].Count)
	}
	slices.SortStableFunc(j.Causes[:len(t.failures)], func(a, b Cause) int { return int(a.Kind - b.Kind) })
	if len(j.Causes) > 0 {
		j.Verdict = j.Causes[0].Kind.Verdict()
	}
	return j
}
