package toproto

import (
	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Verdict is one of the two fields that a judgement becomes.
func Verdict(j engine.Judgement) berthv1.Verdict { return berthv1.Verdict(j.Verdict) }

// Causes is the other.
func Causes(j engine.Judgement) []*berthv1.Cause { return Each(j.Causes, cause) }

// Judgement returns both.
func Judgement(j engine.Judgement) (berthv1.Verdict, []*berthv1.Cause) { return Verdict(j), Causes(j) }

func cause(c *engine.Cause) *berthv1.Cause {
	return &berthv1.Cause{
		Kind: berthv1.CauseKind(c.Kind), Verdict: berthv1.Verdict(c.Kind.Verdict()),
		Message: c.Message, Count: int32(c.Count), Example: c.Example, Accept: c.Accept, Remedy: c.Remedy,
	}
}
