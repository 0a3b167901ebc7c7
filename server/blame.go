package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/store"
)

const defaultBlameRevisions = 100_000

func (h *handlers) Blame(ctx context.Context, request *berthv1.BlameRequest) (*berthv1.BlameResponse, error) {
	setting := &berthv1.Setting{View: &berthv1.View{Revision: request.GetRevision()}, Profile: request.GetProfile(), SchedulerConfig: request.GetSchedulerConfig()}
	q, err := h.question(ctx, setting, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	var last store.Commit
	var errRead error
	blame, err := q.snapshot.Blame(ctx, q.Question, func(yield func([]manifest.Record) bool) {
		most := store.Revision(cmp.Or(request.GetMaxRevisions(), defaultBlameRevisions))
		for last, errRead = range h.inventory.back(ctx, q.revision, func(*store.Change) bool { return true }) {
			if errRead != nil || q.revision-last.Revision == most || !yield(each(last.Changes, previousRecord)) {
				return
			}
		}
	})
	if errRead != nil {
		return nil, errRead
	} else if err != nil {
		return nil, invalid(err)
	}
	response := &berthv1.BlameResponse{
		Revision: uint64(q.revision), Report: q.reportMessage(), Workload: blame.Now.Workload.String(),
		Now: fitMessage(&blame.Now), EarliestRevision: uint64(q.revision) - uint64(blame.Steps),
	}
	if blame.Before == nil {
		return response, nil
	}
	response.Before, response.After = fitMessage(blame.Before), fitMessage(blame.After)
	last.Changes = slices.DeleteFunc(last.Changes, func(c store.Change) bool { return !slices.Contains(blame.Culprits, manifest.ParseKey(c.Key)) })
	if response.Culprit, err = commitMessage(last); err != nil {
		return nil, err
	}
	response.Culprit.MoreChanges = int32(blame.Suspects)
	return response, nil
}

func previousRecord(c *store.Change) manifest.Record {
	return toRecord(&store.Object{Key: c.Key, Version: c.Previous})
}

func (h *handlers) Replay(ctx context.Context, request *berthv1.ReplayRequest) (*berthv1.ReplayResponse, error) {
	// "The latest" is one revision for both, whatever is committed meanwhile.
	latest := uint64(h.inventory.latest.Load().revision)
	var (
		questions [2]*question
		fits      [2][]engine.Fit
	)
	for i, given := range [...]*berthv1.Setting{request.GetBefore(), request.GetAfter()} {
		view := &berthv1.View{Revision: cmp.Or(given.GetView().GetRevision(), latest), Changes: given.GetView().GetChanges()}
		view.WithoutPlanned, view.MirroredOnly = given.GetView().GetWithoutPlanned(), given.GetView().GetMirroredOnly()
		q, err := h.question(ctx, &berthv1.Setting{View: view, Profile: given.GetProfile(), SchedulerConfig: given.GetSchedulerConfig()}, request.GetWorkload())
		if err != nil {
			return nil, err
		}
		if fits[i], err = q.snapshot.Fit(ctx, q.Question); err != nil {
			return nil, invalid(err)
		}
		questions[i] = q
	}
	response := &berthv1.ReplayResponse{
		BeforeRevision: uint64(questions[0].revision), AfterRevision: uint64(questions[1].revision), Report: questions[1].reportMessage(),
	}
	for i := range fits[0] {
		before, after := &fits[0][i], &fits[1][i]
		response.Workloads = append(response.Workloads, &berthv1.Comparison{
			Workload: before.Workload.String(), Before: fitMessage(before), After: fitMessage(after),
			Changed: after.Differs(before), Worse: after.Pods-after.Placed > before.Pods-before.Placed,
		})
	}
	return response, nil
}

func fitMessage(f *engine.Fit) *berthv1.Fit {
	m := &berthv1.Fit{
		Fits: f.Fits(), Pods: int32(f.Pods), PlacedPods: int32(f.Placed), FeasibleNodes: int32(f.Feasible), Decision: decisionMessage(f.Decision),
		Zones: map[string]int32{}, ZoneSkew: int32(f.ZoneSkew()), MostOnOneNode: int32(f.MostOnOneNode),
	}
	for zone, pods := range f.Zones {
		m.Zones[zone] = int32(pods)
	}
	return m
}
