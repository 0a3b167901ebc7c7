package server

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/access"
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
var errForeign = refuse(codes.PermissionDenied, "the caller lacks the right %q in a namespace of that reservation", access.Reserve)

func (c *caller) mayReserveIn(ctx context.Context, namespaces []string) error {
	for _, namespace := range namespaces {
		switch allowed, err := c.has(ctx, namespace, access.Reserve); {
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
func (h *handlers) editReservation(ctx context.Context, id string, e edit) (store.Revision, error) {
	who := callerOf(ctx)
	everywhere, _ := who.has(ctx, "", access.Reserve) // a failure comes again for each namespace, if it matters
	var checked []string
	for {
		var unchecked []string
		revision, err := h.inventory.write(ctx, by(who.actor("reservation "+id)), func(latest state) (*engine.Snapshot, []manifest.Record, error) {
			unchecked = nil
			if r, err := latest.snapshot.Reservation(id); err == nil && !everywhere {
				unchecked = slices.DeleteFunc(namespacesOf(r), func(namespace string) bool { return slices.Contains(checked, namespace) })
			}
			if len(unchecked) > 0 {
				return nil, nil, nil
			}
			return e(latest)
		})
		if err != nil || len(unchecked) == 0 {
			return revision, err
		}
		if err := who.mayReserveIn(ctx, unchecked); err != nil {
			return 0, err
		}
		checked = append(checked, unchecked...)
	}
}
