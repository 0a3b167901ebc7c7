// Package yesno works out from a response's details whether its answer is no.
package yesno

import (
	"slices"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// IsNo reports whether a response makes the exit status 1.
func IsNo(response proto.Message) bool {
	switch r := response.(type) {
	case *berthv1.ScheduleResponse:
		return slices.ContainsFunc(r.GetDecisions(), unplaced)
	case *berthv1.ProvisionResponse:
		return slices.ContainsFunc(r.GetDecisions(), unplaced)
	case *berthv1.ExplainResponse:
		return r.GetDecision() != nil && unplaced(r.GetDecision()) ||
			slices.ContainsFunc(r.GetPending(), func(g *berthv1.PendingGroup) bool { return unplaced(g.GetExplanation().GetDecision()) })
	case *berthv1.WhatIfResponse:
		return len(Harms(r)) > 0
	case *berthv1.CapacityResponse:
		return r.GetReplicas() == 0
	case *berthv1.ResilienceResponse:
		return slices.ContainsFunc(r.GetLosses(), Harmful)
	case *berthv1.RolloutResponse:
		return stalls(r.GetRollout())
	case *berthv1.ConsolidateResponse:
		return len(r.GetRemove()) == 0
	case *berthv1.BlameResponse:
		return !r.GetNow().GetFits()
	case *berthv1.ReplayResponse:
		return slices.ContainsFunc(r.GetWorkloads(), (*berthv1.Comparison).GetWorse)
	case *berthv1.DiffResponse:
		return len(r.GetChanges()) > 0
	case *berthv1.CanIResponse:
		return !r.GetAllowed()
	case *berthv1.CanReachResponse:
		return !r.GetAllowed()
	case *berthv1.ListReservationsResponse:
		return slices.ContainsFunc(r.GetReservations(), hasLostHold)
	case *berthv1.RenewResponse:
		return hasLostHold(r.GetReservation())
	case *berthv1.StatusResponse:
		return !r.GetReady() || r.GetMirror().GetState().GetStale() || r.GetReplica().GetState().GetStale()
	}
	return false
}

// Harm is a number of things that share a fate: 2 pods stranded.
type Harm struct {
	Count      int
	Noun, Fate string
}

// Harms lists what makes the answer to a what-if no.
func Harms(r *berthv1.WhatIfResponse) []Harm {
	decisions := slices.Concat(r.GetDisplaced(), r.GetCreated())
	all := []Harm{
		{countIf(decisions, stranded), "pod", "stranded"},
		{countIf(decisions, preempts), "pod", "placed only by preempting"},
		{len(r.GetLost()), "pod", "lost"},
		{len(r.GetStuck()), "pod", "stuck"},
		{countIf(r.GetEvictions(), (*berthv1.Eviction).GetLoops), "pod", "evicted for ever"},
		{countIf(r.GetBudgets(), blocksOrStaysBroken), "budget", "blocking a drain or broken"},
		{countIf(r.GetRollouts(), stalls), "rollout", "stalled"},
	}
	return slices.DeleteFunc(all, func(h Harm) bool { return h.Count == 0 })
}

// Harmful reports whether the loss of a domain makes the answer no.
func Harmful(l *berthv1.Loss) bool {
	return slices.ContainsFunc(l.GetWorkloads(), Suffers) || slices.ContainsFunc(l.GetBudgets(), blocksOrStaysBroken)
}

// Suffers reports whether a workload makes a loss harmful.
func Suffers(i *berthv1.Impact) bool { return i.GetStranded() > 0 || AllReplicasLost(i) }

// AllReplicasLost reports whether a workload has several replicas, all in the domain.
func AllReplicasLost(i *berthv1.Impact) bool {
	return i.GetReplicas() > 1 && i.GetLost() == i.GetReplicas()
}

func unplaced(d *berthv1.Decision) bool { return d.GetOutcome() != berthv1.Outcome_OUTCOME_PLACED }
func preempts(d *berthv1.Decision) bool { return d.GetPreemption() != nil }
func stranded(d *berthv1.Decision) bool { return unplaced(d) && !preempts(d) }
func stalls(r *berthv1.Rollout) bool    { return !r.GetCompletes() }

func blocksOrStaysBroken(b *berthv1.Budget) bool {
	return b.GetVerdict() != berthv1.BudgetVerdict_BUDGET_VERDICT_BROKEN_BRIEFLY
}

func hasLostHold(r *berthv1.Reservation) bool {
	return slices.ContainsFunc(r.GetHolds(), func(h *berthv1.Hold) bool { return h.GetState() == berthv1.HoldState_HOLD_STATE_LOST })
}

func countIf[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}
