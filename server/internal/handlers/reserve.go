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
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/toproto"
	"github.com/berthproject/berth/server/internal/traffic"
)

// reserve decides beside other calls. The writer then only commits that or, if the
// inventory has moved on, checks it first.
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
	r := reserving{Question: q, ttl: ttl, terms: engine.Terms{
		ID: cmp.Or(request.GetReserve().GetId(), strings.ToLower(rand.Text()[:16])), AllOrNothing: request.GetAllOrNothing(), Request: digest,
		Owner: access.CallerOf(ctx).Actor(""),
	}}
	began, base := time.Now(), h.Inventory.Latest()
	first, err := r.decide(ctx, base)
	if err != nil {
		return nil, err
	}
	q.Trace = nil
	if first.answer != nil && len(first.answer.Decisions) > fewPods {
		r.terms.Earlier = first.answer
	}
	limit, last := longestCheckTime, first
	if q.ConfinedTo != nil {
		limit = confinedCheckTime
	}
	by := inventory.By(access.CallerOf(ctx).Actor("reservation " + r.terms.ID))
	err = h.Checks.write(ctx, h.Inventory, by, time.Since(began), limit, func(ctx context.Context, latest inventory.State) (_ *engine.Snapshot, _ []manifest.Record, err error) {
		last = first
		if latest != base {
			last, err = r.decide(ctx, latest)
		}
		return last.next, last.changed, err
	})
	if err != nil {
		return nil, err
	}
	return last.response, nil
}

// fewPods may change their nodes in the check, which costs them little. Otherwise callers
// who come together would all keep the one node that was best.
const fewPods = 8

// reserving is a request to reserve, which has been read.
type reserving struct {
	*question.Question
	terms engine.Terms
	ttl   time.Duration
}

// reserved is what it comes to at one revision.
type reserved struct {
	next     *engine.Snapshot
	changed  []manifest.Record
	answer   *engine.Placements // nil for a repeat
	response *berthv1.ScheduleResponse
}

func (r *reserving) decide(ctx context.Context, at inventory.State) (d reserved, err error) {
	terms := r.terms
	if earlier, err := at.Snapshot.Reservation(terms.ID); err == nil {
		if !bytes.Equal(earlier.Request, terms.Request) {
			return d, failure.Refuse(codes.AlreadyExists, "reservation %s was made by a different request: release it, or choose another id", terms.ID)
		}
		d.response, err = storedAnswer(earlier)
		return d, err
	}
	terms.ExpiresMillis = time.Now().Add(r.ttl).UnixMilli()
	terms.Answer = func(answer *engine.Placements) ([]byte, error) {
		d.response = scheduleResponse(r.Question, at.Revision+1, answer)
		d.response.Reservation, d.response.ExpireTime = terms.ID, timestamppb.New(time.UnixMilli(terms.ExpiresMillis))
		return proto.Marshal(d.response)
	}
	// The version, the unread kinds and the pace are for this answer, and not for later snapshots.
	asked, err := r.AsItsVersion(at.Snapshot.Lacking(r.Unread()).Paced(traffic.Pace(ctx)))
	if err != nil {
		return d, err
	}
	d.next, d.changed, d.answer, err = asked.Reserve(ctx, r.Question.Question, terms)
	switch {
	case err != nil:
		return d, r.Failure(err)
	case len(d.changed) == 0:
		d.response = scheduleResponse(r.Question, at.Revision, d.answer)
		return d, nil
	}
	d.next, err = d.next.Lacking(nil).Paced(nil).As("")
	if err != nil {
		return d, err
	}
	return d, r.checkShare(at.Snapshot, d.changed)
}

// Reservations are shared as places are. A large one takes several, or its bytes would be free.
const (
	reservationPlaces = 10_000
	placeBytes        = 16 << 10
)

// checkShare refuses a reservation that would take its owner past their share.
func (r *reserving) checkShare(before *engine.Snapshot, records []manifest.Record) error {
	owner := traffic.Caller{Name: r.terms.Owner, Confined: func() bool { return r.ConfinedTo != nil }}
	if owner.Name == "" {
		return nil
	}
	places := func(bytes int) int64 { return int64(1 + bytes/placeBytes) }
	var used, own int64
	for name, bytes := range before.ReservationOwners() {
		used += places(bytes)
		if name == owner.Name {
			own += places(bytes)
		}
	}
	size := 0
	for _, record := range records {
		size += len(record.Data)
	}
	if own+places(size) <= owner.Share().Most(reservationPlaces, used, own) {
		return nil
	}
	return failure.Because(berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT,
		"%s has %d of the %d places for reservations, and %d more would pass their share: release some, or wait for them to end", owner.Name, own, reservationPlaces, places(size))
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
