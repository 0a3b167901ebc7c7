package handlers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/toproto"
	"github.com/berthproject/berth/server/internal/traffic"
)

// ReservationService lists, renews and ends what Schedule has reserved. A caller who is
// confined to some namespaces is shown only reservations that lie wholly within them.
type ReservationService struct {
	Inventory *inventory.Inventory
}

const (
	defaultTTL = 5 * time.Minute
	maxTTL     = 24 * time.Hour
)

func ttlOf(m *durationpb.Duration) (time.Duration, error) {
	if m == nil {
		return defaultTTL, nil
	}
	ttl := m.AsDuration()
	if ttl < inventory.ExpiryInterval || ttl > maxTTL {
		return 0, failure.Refuse(codes.InvalidArgument, "the time to live is %v, but must be from 1s to 24h", ttl)
	}
	return ttl, nil
}

// ListReservations returns a page of them, in the order of their ids.
func (h *ReservationService) ListReservations(ctx context.Context, request *berthv1.ListReservationsRequest) (*berthv1.ListReservationsResponse, error) {
	who := access.CallerOf(ctx)
	confined := who.IsConfined(ctx)
	// With ids too, or the filter would tell which namespaces another's reservation is in.
	if confined && (request.GetNamespace() != "" || len(request.GetIds()) == 0) {
		if err := who.Require(ctx, request.GetNamespace(), access.Reserve); err != nil {
			return nil, err
		}
	}
	page, err := newPage(request)
	if err != nil {
		return nil, err
	}
	at, err := h.Inventory.At(ctx, page.revision)
	if err != nil {
		return nil, err
	}
	ids := slices.Compact(slices.Sorted(slices.Values(request.GetIds())))
	if len(ids) == 0 {
		for id := range at.Snapshot.Expiries() {
			ids = append(ids, id)
		}
	}
	judgement := engine.Combine()
	inNamespace := func(p engine.Place) bool { return strings.HasPrefix(p.Pod, request.GetNamespace()+"/") }
	response := &berthv1.ListReservationsResponse{Revision: uint64(at.Revision)}
	for _, id := range slices.DeleteFunc(ids, func(id string) bool { return page.after != "" && id <= page.after }) {
		r, err := at.Snapshot.Reservation(id)
		if err := cmp.Or(err, traffic.Yield(ctx)); err != nil {
			return nil, err
		}
		if request.GetNamespace() != "" && !slices.ContainsFunc(r.Places, inNamespace) {
			continue
		}
		if confined {
			err := mayReserveIn(ctx, who, namespacesOf(r))
			if errors.Is(err, errForeign) && len(request.GetIds()) == 0 {
				continue
			}
			if err != nil {
				return nil, err
			}
		}
		m := toproto.Reservation(r)
		if !page.add(id, m) {
			response.NextPageToken = page.nextToken(at.Revision)
			break
		}
		response.Reservations, judgement = append(response.Reservations, m), engine.Combine(judgement, r.Judge())
	}
	response.Verdict, response.Causes = toproto.Judgement(judgement)
	return response, nil
}

// Renew gives a reservation a new time to live.
func (h *ReservationService) Renew(ctx context.Context, request *berthv1.RenewRequest) (*berthv1.RenewResponse, error) {
	ttl, err := ttlOf(request.GetTtl())
	if err != nil {
		return nil, err
	}
	var renewed *engine.Reservation
	id := request.GetId()
	revision, err := h.editReservation(ctx, id, func(latest inventory.State) (next *engine.Snapshot, changed []manifest.Record, err error) {
		next, changed, err = latest.Snapshot.Renew(id, time.Now().Add(ttl).UnixMilli())
		if err == nil {
			renewed, err = next.Reservation(id)
		}
		return next, changed, err
	})
	if err != nil {
		return nil, err
	}
	response := &berthv1.RenewResponse{Revision: uint64(revision), Reservation: toproto.Reservation(renewed)}
	response.Verdict, response.Causes = toproto.Judgement(renewed.Judge())
	return response, nil
}

// Release ends a reservation, if it exists.
func (h *ReservationService) Release(ctx context.Context, request *berthv1.ReleaseRequest) (*berthv1.ReleaseResponse, error) {
	var released bool
	revision, err := h.editReservation(ctx, request.GetId(), func(latest inventory.State) (*engine.Snapshot, []manifest.Record, error) {
		next, changed := latest.Snapshot.Release(request.GetId())
		released = len(changed) > 0
		return next, changed, nil
	})
	if err != nil {
		return nil, err
	}
	return &berthv1.ReleaseResponse{Revision: uint64(revision), Released: released}, nil
}
