package handlers

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/access"
)

// mayWrite checks the rights that some records need whatever the inventory holds. It
// returns the rest of the check, for the writer to make against its latest state.
func mayWrite(ctx context.Context, who *access.Caller, records []manifest.Record) (rest func(*engine.Snapshot, []manifest.Record) error, err error) {
	rest = func(*engine.Snapshot, []manifest.Record) error { return nil }
	if slices.ContainsFunc(records, func(r manifest.Record) bool { return !isNode(r) }) {
		if err := who.Require(ctx, "", access.WriteObjects); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(records, isNode) {
		return rest, nil
	}
	if err := who.Require(ctx, "", access.WriteNodes); err != nil {
		return nil, err
	}
	allowed, errReview := who.Has(ctx, "", access.WriteRestricted)
	if allowed {
		return rest, nil
	}
	return func(latest *engine.Snapshot, changed []manifest.Record) error {
		for _, record := range changed {
			differ, err := restrictedLabelsDiffer(latest.Get(record.Key), record)
			switch {
			case err != nil:
				return err
			case differ && errReview != nil:
				return errReview
			case differ:
				return who.Lacks(access.WriteRestricted, "a change to the "+corev1.LabelNamespaceNodeRestriction+" labels of "+record.Key.String())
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
