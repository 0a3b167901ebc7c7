package handlers

import (
	"cmp"
	"context"
	"log/slog"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/standing"
	"github.com/berthproject/berth/server/internal/toproto"
)

// StandingService has the answers that are kept in the background.
type StandingService struct {
	Answers *standing.Keeper
}

const (
	defaultConcerns = 20
	maxConcerns     = 1000
)

// Standing lists what needs attention. Each concern is already worded for its own namespace.
func (h *StandingService) Standing(ctx context.Context, request *berthv1.StandingRequest) (*berthv1.StandingResponse, error) {
	if who := access.CallerOf(ctx); who.IsConfined(ctx) {
		if err := who.Require(ctx, request.GetNamespace(), access.Ask); err != nil {
			return nil, err
		}
	}
	if h.Answers == nil {
		return nil, failure.Refuse(codes.FailedPrecondition, "there are no standing answers: only 'berth serve' keeps them, with --standing-cpu above zero")
	}
	response, limit := &berthv1.StandingResponse{}, min(cmp.Or(max(int(request.GetLimit()), 0), defaultConcerns), maxConcerns)
	for _, answer := range h.Answers.Answers() {
		if m := standingAnswer(answer, request.GetNamespace(), limit); m != nil {
			response.Answers = append(response.Answers, m)
		}
	}
	return response, nil
}

// standingAnswer returns nil for a topic that is about no namespace, if one is asked for.
func standingAnswer(a *standing.Answer, namespace string, limit int) *berthv1.StandingAnswer {
	m := &berthv1.StandingAnswer{Topic: berthv1.Topic(a.Topic)}
	switch {
	case namespace != "" && a.Topic == engine.DrainTopic:
		return nil
	case namespace == "" && a.Failure != nil:
		m.Error = failure.Status(slog.New(slog.DiscardHandler), "", a.Failure).Message() // it has been logged
	}
	if a.Survey == nil {
		return m
	}
	if m.Revision, m.Time = uint64(a.Revision), timestamppb.New(a.Time); namespace == "" {
		m.Unjudged = int32(a.Unjudged)
	}
	for i := range a.Concerns {
		if c := &a.Concerns[i]; namespace == "" || c.Subject.Namespace == namespace {
			if m.Total++; len(m.Concerns) < limit {
				m.Concerns = append(m.Concerns, toproto.Concern(a.Topic, a.Autoscaled, c))
			}
		}
	}
	return m
}
