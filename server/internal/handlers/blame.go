package handlers

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
	"github.com/berthproject/berth/store"
)

const defaultBlameRevisions = 100_000

// Blame finds the commit that changed whether a workload fits.
func (h *HistoryService) Blame(ctx context.Context, request *berthv1.BlameRequest) (*berthv1.BlameResponse, error) {
	setting := &berthv1.Setting{
		View:    &berthv1.View{Revision: request.GetRevision()},
		Profile: request.GetProfile(), SchedulerConfig: request.GetSchedulerConfig(), Assumptions: request.GetAssumptions(),
	}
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
		return nil, q.Failure(err)
	}
	response := &berthv1.BlameResponse{
		Revision: uint64(q.Revision), Report: q.ReadReport(), Workload: blame.Now.Workload.Brief(),
		Now: toproto.Fit(&blame.Now), EarliestRevision: uint64(q.Revision) - uint64(blame.Steps),
	}
	response.Verdict, response.Causes = toproto.Judgement(blame.Now.Judgement)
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
		setting := &berthv1.Setting{View: &berthv1.View{Revision: latest}}
		proto.Merge(setting, given)
		q, err := h.Questions.About(ctx, setting, request.GetWorkload())
		if err != nil {
			return nil, err
		}
		fits[i], err = q.Snapshot.Fit(ctx, q.Question)
		if err != nil {
			return nil, q.Failure(err)
		}
		questions[i] = q
	}
	response := &berthv1.ReplayResponse{
		BeforeRevision: uint64(questions[0].Revision), AfterRevision: uint64(questions[1].Revision), Report: questions[1].ReadReport(),
	}
	response.Verdict, response.Causes = toproto.Judgement(engine.CompareFits(fits[0], fits[1]))
	for i := range fits[0] {
		before, after := &fits[0][i], &fits[1][i]
		response.Workloads = append(response.Workloads, &berthv1.Comparison{
			Workload: before.Workload.Brief(), Before: toproto.Fit(before), After: toproto.Fit(after),
			Changed: after.Differs(before), Worse: after.WorseThan(before),
		})
	}
	return response, nil
}
