package handlers

import (
	"cmp"
	"context"
	"slices"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
	"github.com/berthproject/berth/store"
)

const defaultBlameRevisions = 100_000

// Blame finds the commit that changed whether a workload fits.
func (h *HistoryService) Blame(ctx context.Context, request *berthv1.BlameRequest) (*berthv1.BlameResponse, error) {
	setting := &berthv1.Setting{View: &berthv1.View{Revision: request.GetRevision()}, Profile: request.GetProfile(), SchedulerConfig: request.GetSchedulerConfig()}
	q, err := h.Questions.About(ctx, setting, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	var last store.Commit
	var errRead error
	blame, err := q.Snapshot.Blame(ctx, q.Question, func(yield func([]manifest.Record) bool) {
		most := store.Revision(cmp.Or(request.GetMaxRevisions(), defaultBlameRevisions))
		for last, errRead = range h.Inventory.Backwards(ctx, q.Revision, func(*store.Change) bool { return true }) {
			if errRead != nil || q.Revision-last.Revision == most || !yield(toproto.Each(last.Changes, inventory.Before)) {
				return
			}
		}
	})
	if errRead != nil {
		return nil, errRead
	}
	if err != nil {
		return nil, failure.Invalid(err)
	}
	response := &berthv1.BlameResponse{
		Revision: uint64(q.Revision), Report: q.ReadReport(), Workload: blame.Now.Workload.String(),
		Now: toproto.Fit(&blame.Now), EarliestRevision: uint64(q.Revision) - uint64(blame.Steps),
	}
	if blame.Before == nil {
		return response, nil
	}
	response.Before, response.After = toproto.Fit(blame.Before), toproto.Fit(blame.After)
	last.Changes = slices.DeleteFunc(last.Changes, func(c store.Change) bool { return !slices.Contains(blame.Culprits, manifest.ParseKey(c.Key)) })
	response.Culprit, err = toproto.Commit(last)
	if err != nil {
		return nil, err
	}
	response.Culprit.MoreChanges = int32(blame.Suspects)
	return response, nil
}

// Replay decides a workload in two settings, and compares them.
func (h *HistoryService) Replay(ctx context.Context, request *berthv1.ReplayRequest) (*berthv1.ReplayResponse, error) {
	// "The latest" is one revision for both, whatever is committed meanwhile.
	latest := uint64(h.Inventory.Latest().Revision)
	var (
		questions [2]*question.Question
		fits      [2][]engine.Fit
	)
	for i, given := range [...]*berthv1.Setting{request.GetBefore(), request.GetAfter()} {
		view := &berthv1.View{Revision: cmp.Or(given.GetView().GetRevision(), latest), Changes: given.GetView().GetChanges()}
		view.WithoutPlanned, view.MirroredOnly = given.GetView().GetWithoutPlanned(), given.GetView().GetMirroredOnly()
		q, err := h.Questions.About(ctx, &berthv1.Setting{View: view, Profile: given.GetProfile(), SchedulerConfig: given.GetSchedulerConfig()}, request.GetWorkload())
		if err != nil {
			return nil, err
		}
		fits[i], err = q.Snapshot.Fit(ctx, q.Question)
		if err != nil {
			return nil, failure.Invalid(err)
		}
		questions[i] = q
	}
	response := &berthv1.ReplayResponse{
		BeforeRevision: uint64(questions[0].Revision), AfterRevision: uint64(questions[1].Revision), Report: questions[1].ReadReport(),
	}
	for i := range fits[0] {
		before, after := &fits[0][i], &fits[1][i]
		response.Workloads = append(response.Workloads, &berthv1.Comparison{
			Workload: before.Workload.String(), Before: toproto.Fit(before), After: toproto.Fit(after),
			Changed: after.Differs(before), Worse: after.Pods-after.Placed > before.Pods-before.Placed,
		})
	}
	return response, nil
}
