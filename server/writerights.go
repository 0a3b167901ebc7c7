package server

import (
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/store"
)

// mayWrite checks the rights that some records need whatever the inventory holds. It
// returns the rest of the check, for the writer to make against its latest state.
func (c *caller) mayWrite(ctx context.Context, records []manifest.Record) (rest func(*engine.Snapshot, []manifest.Record) error, err error) {
	rest = func(*engine.Snapshot, []manifest.Record) error { return nil }
	if slices.ContainsFunc(records, func(r manifest.Record) bool { return !isNode(r) }) {
		if err := c.need(ctx, "", access.WriteObjects); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(records, isNode) {
		return rest, nil
	}
	if err := c.need(ctx, "", access.WriteNodes); err != nil {
		return nil, err
	}
	allowed, unsure := c.has(ctx, "", access.WriteRestricted)
	if allowed {
		return rest, nil
	}
	return func(latest *engine.Snapshot, changed []manifest.Record) error {
		for _, record := range changed {
			switch differ, err := restrictedLabelsDiffer(latest.Get(record.Key), record); {
			case err != nil:
				return err
			case differ && unsure != nil:
				return unsure
			case differ:
				return c.lacks(access.WriteRestricted, "a change to the "+corev1.LabelNamespaceNodeRestriction+" labels of "+record.Key.String())
			}
		}
		return nil
	}, nil
}

func isNode(r manifest.Record) bool { return r.Key.Kind == manifest.Node }

// restrictedLabelsDiffer takes an absent node for one with no labels, or a node could
// gain or lose them by being deleted and made again.
func restrictedLabelsDiffer(before, after manifest.Record) (bool, error) {
	var labels [2]map[string]string
	for i, record := range []manifest.Record{before, after} {
		if !isNode(record) || record.Data == nil {
			continue
		}
		node, err := record.Decode()
		if err != nil {
			return false, err
		}
		labels[i] = node.GetLabels()
		maps.DeleteFunc(labels[i], func(key, _ string) bool {
			domain, _, found := strings.Cut(key, "/")
			return !found || !strings.HasSuffix("."+domain, "."+corev1.LabelNamespaceNodeRestriction)
		})
	}
	return !maps.Equal(labels[0], labels[1]), nil
}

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
