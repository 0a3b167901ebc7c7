package engine

import (
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// ErrUnread is the error for a yes or no that turns on a kind which could not be read.
var ErrUnread = words.Errorf("could not be read")

// needs returns ErrUnread if the snapshot is Lacking any of some kinds.
func (s *Snapshot) needs(kinds ...manifest.Kind) error {
	if unread := s.state.UnreadOf(kinds...); unread != "" {
		return words.Errorf("the cluster's %s %w", words.Plain(unread), ErrUnread)
	}
	return nil
}

// Lacking returns the snapshot with a note that the cluster's objects of some
// kinds could not be read. Decisions that those may bear on list them as
// unmodelled, here and in every snapshot made from this one.
//
// Deprecated: only Berth's server needs this.
func (s *Snapshot) Lacking(kinds []manifest.Kind) *Snapshot {
	lacking := *s
	lacking.state.Unread = kinds
	return &lacking
}

// WithoutPlanned returns the snapshot less the nodes that a caller gave. It costs
// a pass over the nodes.
func (s *Snapshot) WithoutPlanned() *Snapshot {
	return s.without(manifest.Node, func(origin manifest.Origin) bool { return origin == manifest.Given })
}

// MirroredOnly returns the snapshot less all that is not a live cluster's own. It
// costs a pass over every object.
func (s *Snapshot) MirroredOnly() *Snapshot {
	return s.without("", func(origin manifest.Origin) bool { return origin != manifest.Mirrored })
}

func (s *Snapshot) without(kind manifest.Kind, unwanted func(manifest.Origin) bool) *Snapshot {
	fork := s.state.Fork()
	for record := range s.List(kind, "", manifest.Key{}) {
		if unwanted(record.Origin) {
			fork.Delete(record.Key)
		}
	}
	return &Snapshot{*fork.Freeze()}
}
