package server

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
)

const (
	defaultTTL = 5 * time.Minute
	maxTTL     = 24 * time.Hour
	// expiryInterval is how late a reservation may end, and so the shortest life.
	expiryInterval = time.Second
)

func ttlOf(m *durationpb.Duration) (time.Duration, error) {
	if m == nil {
		return defaultTTL, nil
	}
	ttl := m.AsDuration()
	if ttl < expiryInterval || ttl > maxTTL {
		return 0, refuse(codes.InvalidArgument, "the time to live is %v, but must be from 1s to 24h", ttl)
	}
	return ttl, nil
}

func (h *handlers) ListReservations(ctx context.Context, request *berthv1.ListReservationsRequest) (*berthv1.ListReservationsResponse, error) {
	who := callerOf(ctx)
	everywhere, _ := who.has(ctx, "", access.Reserve, access.Read) // a failure comes again below, if it matters
	// With ids too, or the filter would tell which namespaces another's reservation is in.
	if !everywhere && (request.GetNamespace() != "" || len(request.GetIds()) == 0) {
		if err := who.need(ctx, request.GetNamespace(), access.Reserve); err != nil {
			return nil, err
		}
	}
	page, err := pageOf(request)
	if err != nil {
		return nil, err
	}
	at, err := h.inventory.at(ctx, page.revision)
	if err != nil {
		return nil, err
	}
	ids := slices.Compact(slices.Sorted(slices.Values(request.GetIds())))
	if len(ids) == 0 {
		for id := range at.snapshot.Expiries() {
			ids = append(ids, id)
		}
	}
	inNamespace := func(p engine.Place) bool { return strings.HasPrefix(p.Pod, request.GetNamespace()+"/") }
	response := &berthv1.ListReservationsResponse{Revision: uint64(at.revision)}
	for _, id := range slices.DeleteFunc(ids, func(id string) bool { return page.after != "" && id <= page.after }) {
		r, err := at.snapshot.Reservation(id)
		if err != nil {
			return nil, err
		}
		if request.GetNamespace() != "" && !slices.ContainsFunc(r.Places, inNamespace) {
			continue
		}
		if !everywhere {
			if err := who.mayReserveIn(ctx, namespacesOf(r)); errors.Is(err, errForeign) && len(request.GetIds()) == 0 {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		m := reservationMessage(r)
		if !page.takes(id, m) {
			response.NextPageToken = page.next(at.revision)
			break
		}
		response.Reservations = append(response.Reservations, m)
	}
	return response, nil
}

func (h *handlers) Renew(ctx context.Context, request *berthv1.RenewRequest) (*berthv1.RenewResponse, error) {
	ttl, err := ttlOf(request.GetTtl())
	if err != nil {
		return nil, err
	}
	var renewed *engine.Reservation
	id := request.GetId()
	revision, err := h.editReservation(ctx, id, func(latest state) (next *engine.Snapshot, changed []manifest.Record, err error) {
		if next, changed, err = latest.snapshot.Renew(id, time.Now().Add(ttl).UnixMilli()); err == nil {
			renewed, err = next.Reservation(id)
		}
		return next, changed, err
	})
	if err != nil {
		return nil, err
	}
	return &berthv1.RenewResponse{Revision: uint64(revision), Reservation: reservationMessage(renewed)}, nil
}

func (h *handlers) Release(ctx context.Context, request *berthv1.ReleaseRequest) (*berthv1.ReleaseResponse, error) {
	var released bool
	revision, err := h.editReservation(ctx, request.GetId(), func(latest state) (*engine.Snapshot, []manifest.Record, error) {
		next, changed := latest.snapshot.Release(request.GetId())
		released = len(changed) > 0
		return next, changed, nil
	})
	if err != nil {
		return nil, err
	}
	return &berthv1.ReleaseResponse{Revision: uint64(revision), Released: released}, nil
}

// expireReservations runs until a term ends. Expiry is a commit, so that
// no answer depends on when it is asked, and a past revision keeps its holds.
func (s *Server) expireReservations(term context.Context) {
	ticker := time.NewTicker(expiryInterval)
	defer ticker.Stop()
	for {
		if len(expired(s.inventory.latest.Load().snapshot)) > 0 {
			_, err := s.inventory.write(term, by("expiry"), func(latest state) (*engine.Snapshot, []manifest.Record, error) {
				next, changed := latest.snapshot.Release(expired(latest.snapshot)...) // some may have been renewed since
				return next, changed, nil
			})
			if err != nil && term.Err() == nil {
				s.logger.Error("reservations could not be expired", "error", err)
			}
		}
		select {
		case <-ticker.C:
		case <-term.Done():
			return
		}
	}
}

func expired(snapshot *engine.Snapshot) (ids []string) {
	now := time.Now().UnixMilli()
	for id, expires := range snapshot.Expiries() {
		if expires <= now {
			ids = append(ids, id)
		}
	}
	return ids
}

func reservationMessage(r *engine.Reservation) *berthv1.Reservation {
	return &berthv1.Reservation{
		Id: r.ID, ExpireTime: timestamppb.New(time.UnixMilli(r.ExpiresMillis)),
		Holds: each(r.Places, func(p *engine.Place) *berthv1.Hold {
			return &berthv1.Hold{Pod: p.Pod, Node: p.Node, State: berthv1.HoldState(p.State), Claimant: p.Claimant}
		}),
	}
}
