package engine

import "github.com/berthproject/berth/engine/internal/verdict"

// The parts of a verdict. The API's messages of the same names describe them.
type (
	// Verdict is an answer in one word.
	Verdict = verdict.Verdict
	// Judgement is a verdict with its causes.
	Judgement = verdict.Judgement
	// Cause is one reason why a verdict is not yes.
	Cause = verdict.Cause
	// CauseKind is a kind of cause.
	CauseKind = verdict.Kind
)

// The verdicts.
const (
	Yes     = verdict.Yes
	No      = verdict.No
	Unknown = verdict.Unknown
)

// The causes of a no that a caller finds for itself, and gives to Failures.
const (
	PodStranded = verdict.PodStranded
	Denied      = verdict.Denied
	Differs     = verdict.Differs
	NotCurrent  = verdict.NotCurrent
)

// Failures is the judgement of a question in which some number of things fail in one way.
func Failures(kind CauseKind, count int) Judgement {
	var t verdict.Tally
	if count > 0 {
		t.Include([]Cause{{Kind: kind, Count: count}})
	}
	return t.Judgement()
}

// Unless is the judgement of a question in which one thing may fail.
func Unless(failed bool, kind CauseKind) Judgement {
	if failed {
		return Failures(kind, 1)
	}
	return Failures(kind, 0)
}

// Combine is the judgement of a question that has several parts.
func Combine(parts ...Judgement) Judgement {
	var t verdict.Tally
	for _, part := range parts {
		t.Include(part.Causes)
	}
	return t.Judgement()
}
