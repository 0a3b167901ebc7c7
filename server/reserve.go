package server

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
)

// reserve decides inside the writer, so that callers are served one at a time.
func (h *handlers) reserve(ctx context.Context, request *berthv1.ScheduleRequest) (*berthv1.ScheduleResponse, error) {
	if proto.Size(request.GetView()) > 0 || request.GetSchedulerConfig() != nil {
		return nil, invalid(errors.New("a reservation is made in the inventory as it is: it takes no revision, changes or scheduler configuration"))
	}
	ttl, err := ttlOf(request.GetReserve().GetTtl())
	if err != nil {
		return nil, err
	}
	digest, err := digestOf(request)
	if err != nil {
		return nil, err
	}
	q, err := h.workloadQuestion(ctx, request)
	if err != nil {
		return nil, err
	}
	id := cmp.Or(request.GetReserve().GetId(), strings.ToLower(rand.Text()[:16]))
	var unread []manifest.Kind // for this answer to mention, and not for later snapshots
	if q.mirror != nil {
		unread = q.mirror.Lacking
	}

	var response *berthv1.ScheduleResponse
	_, err = h.inventory.write(ctx, by(callerOf(ctx).actor("reservation "+id)), func(latest state) (*engine.Snapshot, []manifest.Record, error) {
		if earlier, err := latest.snapshot.Reservation(id); err == nil {
			if !bytes.Equal(earlier.Request, digest) {
				return nil, nil, refuse(codes.AlreadyExists, "reservation %s was made by a different request: release it, or choose another id", id)
			}
			response = new(berthv1.ScheduleResponse)
			err = proto.Unmarshal(earlier.Answer, response)
			q.conceal(response) // it may have been made for another caller
			return nil, nil, err
		}
		terms := engine.Terms{ID: id, ExpiresMillis: time.Now().Add(ttl).UnixMilli(), AllOrNothing: request.GetAllOrNothing(), Request: digest}
		terms.Answer = func(answer *engine.Placements) ([]byte, error) {
			response = q.scheduleMessage(latest.revision+1, answer)
			response.Reservation, response.ExpireTime = id, timestamppb.New(time.UnixMilli(terms.ExpiresMillis))
			return proto.Marshal(response)
		}
		next, changed, answer, err := latest.snapshot.Lacking(unread).Reserve(ctx, q.Question, terms)
		switch {
		case err != nil:
			return nil, nil, invalid(err)
		case len(changed) == 0:
			response = q.scheduleMessage(latest.revision, answer)
		}
		return next.Lacking(nil), changed, nil
	})
	if err != nil {
		return nil, err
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
