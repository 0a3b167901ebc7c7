package handlers

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/toproto"
)

// reserve decides inside the writer, so that callers are served one at a time.
func (h *PlacementService) reserve(ctx context.Context, request *berthv1.ScheduleRequest) (*berthv1.ScheduleResponse, error) {
	if proto.Size(request.GetView()) > 0 || request.GetSchedulerConfig() != nil {
		return nil, failure.Invalid(errors.New("a reservation is made in the inventory as it is: it takes no revision, changes or scheduler configuration"))
	}
	ttl, err := ttlOf(request.GetReserve().GetTtl())
	if err != nil {
		return nil, err
	}
	digest, err := digestOf(request)
	if err != nil {
		return nil, err
	}
	q, err := h.Questions.AboutWorkload(ctx, request)
	if err != nil {
		return nil, err
	}
	id := cmp.Or(request.GetReserve().GetId(), strings.ToLower(rand.Text()[:16]))

	var response *berthv1.ScheduleResponse
	_, err = h.Inventory.Write(ctx, inventory.By(access.CallerOf(ctx).Actor("reservation "+id)), func(latest inventory.State) (*engine.Snapshot, []manifest.Record, error) {
		if earlier, err := latest.Snapshot.Reservation(id); err == nil {
			if !bytes.Equal(earlier.Request, digest) {
				return nil, nil, failure.Refuse(codes.AlreadyExists, "reservation %s was made by a different request: release it, or choose another id", id)
			}
			response, err = storedAnswer(earlier)
			return nil, nil, err
		}
		terms := engine.Terms{ID: id, ExpiresMillis: time.Now().Add(ttl).UnixMilli(), AllOrNothing: request.GetAllOrNothing(), Request: digest}
		terms.Answer = func(answer *engine.Placements) ([]byte, error) {
			response = scheduleResponse(q, latest.Revision+1, answer)
			response.Reservation, response.ExpireTime = id, timestamppb.New(time.UnixMilli(terms.ExpiresMillis))
			return proto.Marshal(response)
		}
		// The version and the unread kinds are for this answer, and not for later snapshots.
		asked, err := q.AsItsVersion(latest.Snapshot.Lacking(q.Unread()))
		if err != nil {
			return nil, nil, err
		}
		next, changed, answer, err := asked.Reserve(ctx, q.Question, terms)
		switch {
		case err != nil:
			return nil, nil, q.Failure(err)
		case len(changed) == 0:
			response = scheduleResponse(q, latest.Revision, answer)
		}
		next, err = next.Lacking(nil).As("")
		return next, changed, err
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

// storedAnswer may have been another caller's. It names nothing of a namespace that the
// request does not, since no pod preempts.
func storedAnswer(r *engine.Reservation) (*berthv1.ScheduleResponse, error) {
	response := new(berthv1.ScheduleResponse)
	if err := proto.Unmarshal(r.Answer, response); err != nil {
		return nil, err
	}
	if response.GetVerdict() == berthv1.Verdict_VERDICT_UNSPECIFIED { // as a store of format 1 may have it
		response.Verdict, response.Causes = toproto.Judgement(engine.Failures(engine.PodStranded, len(response.GetDecisions())-len(r.Places)))
	}
	return response, nil
}

// digestOf identifies a request, whatever its files are called.
func digestOf(request *berthv1.ScheduleRequest) ([]byte, error) {
	request = proto.CloneOf(request)
	request.View = nil
	for _, m := range request.GetWorkload().GetManifests() {
		m.Name = ""
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	digest := sha256.Sum256(data)
	return digest[:], err
}
