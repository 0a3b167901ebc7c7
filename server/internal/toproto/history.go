package toproto

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/store"
)

// maxCommitChanges is how many changes of a commit are listed. The rest are counted.
const maxCommitChanges = 100

// Commit converts one revision of the history.
func Commit(commit store.Commit) (*berthv1.Commit, error) {
	listed := min(len(commit.Changes), maxCommitChanges)
	m := &berthv1.Commit{Revision: uint64(commit.Revision), Time: timestamppb.New(commit.Time), MoreChanges: int32(len(commit.Changes) - listed)}
	for _, change := range commit.Changes[:listed] {
		c, err := ObjectChange(change)
		if err != nil {
			return nil, err
		}
		m.Changes = append(m.Changes, c)
	}
	return m, nil
}

// ObjectChange converts a change, with the fields that it touched.
func ObjectChange(c store.Change) (*berthv1.ObjectChange, error) {
	before, after := inventory.Before(&c), inventory.After(&c)
	m := &berthv1.ObjectChange{Actor: c.Actor, Ref: ref(after.Key)}
	switch {
	case before.Data == nil:
		m.Type = berthv1.ChangeType_CHANGE_TYPE_CREATED
	case after.Data == nil:
		m.Type = berthv1.ChangeType_CHANGE_TYPE_DELETED
	case after.Origin == manifest.Held: // its fields are no manifest's
		m.Type = berthv1.ChangeType_CHANGE_TYPE_UPDATED
	default:
		fields, err := manifest.Diff(before, after)
		m.Type, m.Fields = berthv1.ChangeType_CHANGE_TYPE_UPDATED, Each(fields, func(d *manifest.Difference) *berthv1.FieldChange {
			return &berthv1.FieldChange{Path: d.Path, Before: d.Before, After: d.After}
		})
		return m, err
	}
	return m, nil
}

// Event converts a change for a watcher, with the whole object.
func Event(change store.Change) (event *berthv1.Event, err error) {
	event = &berthv1.Event{Type: berthv1.EventType_EVENT_TYPE_PUT, Actor: change.Actor}
	if change.Data == nil {
		event.Type = berthv1.EventType_EVENT_TYPE_DELETE
	}
	event.Object, err = Object(inventory.After(&change))
	return event, err
}

// Fit converts how a workload fares at one revision.
func Fit(f *engine.Fit) *berthv1.Fit {
	m := &berthv1.Fit{
		Fits: f.Fits(), Pods: int32(f.Pods), PlacedPods: int32(f.Placed), FeasibleNodes: int32(f.Feasible), Decision: decision(f.Decision),
		Zones: map[string]int32{}, ZoneSkew: int32(f.ZoneSkew()), MostOnOneNode: int32(f.MostOnOneNode),
	}
	for zone, pods := range f.Zones {
		m.Zones[zone] = int32(pods)
	}
	return m
}
