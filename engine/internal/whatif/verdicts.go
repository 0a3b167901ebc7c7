package whatif

import (
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Judge says whether some changes do harm.
func (e *Effects) Judge(namer words.Namer) verdict.Judgement {
	t := &verdict.Tally{Namer: namer}
	for _, decisions := range [...][]schedule.Decision{e.Displaced, e.Created} {
		for i := range decisions {
			schedule.Judge(t, &decisions[i])
		}
	}
	for i := range e.Unblocked {
		schedule.Doubt(t, &e.Unblocked[i])
	}
	for _, pod := range e.Lost {
		t.Fail(verdict.PodLost, words.Pod(pod))
	}
	for _, pod := range e.Stuck {
		t.Fail(verdict.PodStuck, words.Pod(pod))
	}
	for _, eviction := range e.Evictions {
		if eviction.Loops {
			t.Fail(verdict.EvictionLoop, words.Pod(eviction.Pod))
		}
	}
	judgeBudgets(t, e.Budgets)
	t.Include(e.Unknowns)
	for _, rollout := range e.Rollouts {
		t.Include(rollout.Causes)
	}
	return t.Judgement()
}

func judgeBudgets(t *verdict.Tally, budgets []Budget) {
	for _, budget := range budgets {
		name := words.Path(manifest.ParseKey("PodDisruptionBudget/" + budget.Name))
		switch budget.Verdict {
		case BlocksDrain:
			t.Fail(verdict.BudgetBlocksDrain, name)
		case Broken:
			t.Fail(verdict.BudgetBroken, name)
		}
	}
}

// judge takes a pod that preempts for no harm: a rollout's warnings tell of it.
func (r *record) judge() verdict.Judgement {
	t := &verdict.Tally{Namer: r.sim.Options.Namer}
	for _, step := range r.Steps {
		for i := range step.Created {
			schedule.Doubt(t, &step.Created[i])
		}
	}
	if !r.Completes {
		t.Fail(verdict.RolloutStalls, words.Object(r.Workload))
		schedule.Doubt(t, &r.stall.Decision)
	}
	return t.Judgement()
}

// judgeLoss also marks the workloads that are harmed.
func (sim *simulation) judgeLoss(t *verdict.Tally, impacts []Impact) verdict.Judgement {
	for i := range impacts {
		impact := &impacts[i]
		wiped := impact.Replicas > 1 && impact.Lost == impact.Replicas
		impact.Harmed = wiped || impact.Stranded > 0
		if wiped && impact.Heals {
			t.Fail(verdict.BriefOutage, words.Object(impact.Workload))
		} else if wiped {
			t.Fail(verdict.Outage, words.Object(impact.Workload))
		}
	}
	t.Include(sim.Unknowns)
	for i := range sim.Displaced {
		schedule.Doubt(t, &sim.Displaced[i])
	}
	judgeBudgets(t, sim.Budgets)
	return t.Judgement()
}
