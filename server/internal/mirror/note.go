package mirror

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/berthproject/berth/engine/manifest"
)

// note is what the replica that mirrors tells the others.
type note struct {
	// Synced is the revision from which on the inventory has had a full sync, or nil.
	Synced  *uint64
	Cause   string
	Since   time.Time
	Unread  map[manifest.Kind]Reason
	Version string
}

// Encode returns the note of a state.
func (s *State) Encode(synced *uint64) []byte {
	n := note{Synced: synced, Unread: s.Unread, Version: s.Version}
	if s.Cause != nil {
		n.Cause, n.Since = s.Cause.Error(), s.Since
	}
	data, _ := json.Marshal(n) // strings and a time always encode
	return data
}

var errNoLeader = errors.New("no replica is mirroring the cluster")

// Heard returns the state that follows this one when a note, or none, is heard.
func (s *State) Heard(data []byte) (next *State, synced *uint64) {
	var n note
	if json.Unmarshal(data, &n) != nil {
		return s.Stale(errNoLeader, time.Now()), nil
	}
	next = &State{Since: n.Since, Unread: n.Unread, Lacking: lacking(n.Unread), Version: n.Version}
	if n.Cause != "" {
		next.Cause = errors.New(n.Cause)
	}
	return next, n.Synced
}

// Stale returns the state with another cause. One that is stale already keeps its time.
func (s *State) Stale(cause error, since time.Time) *State {
	next := *s
	next.Cause = cause
	if s.Cause == nil {
		next.Since = since
	}
	return &next
}
