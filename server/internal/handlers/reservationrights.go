package handlers

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/store"
)

// namespacesOf returns those of a reservation's pods.
func namespacesOf(r *engine.Reservation) (namespaces []string) {
	for _, place := range r.Places {
		if namespace, _, _ := strings.Cut(place.Pod, "/"); !slices.Contains(namespaces, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

// errForeign does not say which namespace, as the caller has not named it.
var errForeign = failure.Refuse(codes.PermissionDenied, "the caller lacks the right %q in a namespace of that reservation", access.Reserve)

func mayReserveIn(ctx context.Context, who *access.Caller, namespaces []string) error {
	for _, namespace := range namespaces {
		allowed, err := who.Has(ctx, namespace, access.Reserve)
		switch {
		case err != nil:
			return err
		case !allowed:
			return errForeign
		}
	}
	return nil
}

// editReservation commits an edit if the caller may reserve where the reservation's pods
// are. The writer cannot wait for a review, so it hands back the namespaces that have yet
// to be checked: by its turn the id may be another reservation's.
func (h *ReservationService) editReservation(ctx context.Context, id string, edit inventory.Edit) (store.Revision, error) {
	who := access.CallerOf(ctx)
	confined := who.IsConfined(ctx)
	var checked []string
	for {
		var unchecked []string
		revision, err := h.Inventory.Write(ctx, inventory.By(who.Actor("reservation "+id)), func(latest inventory.State) (*engine.Snapshot, []manifest.Record, error) {
			unchecked = nil
			if r, err := latest.Snapshot.Reservation(id); err == nil && confined {
				unchecked = slices.DeleteFunc(namespacesOf(r), func(namespace string) bool { return slices.Contains(checked, namespace) })
			}
			if len(unchecked) > 0 {
				return nil, nil, nil
			}
			return edit(latest)
		})
		if err != nil || len(unchecked) == 0 {
			return revision, err
		}
		if err := mayReserveIn(ctx, who, unchecked); err != nil {
			return 0, err
		}
		checked = append(checked, unchecked...)
	}
}
