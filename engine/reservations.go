package engine

import (
	"iter"
	"slices"

	"github.com/berthproject/berth/engine/internal/holds"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Reservation is the holds that one Reserve made.
type Reservation struct {
	ID string
	// These three are as its Terms gave them, or Renew since.
	ExpiresMillis   int64
	Request, Answer []byte

	Places []Place
}

// Place is one hold, and what has become of it.
type Place struct {
	Pod   string // the "namespace/name" that it was made for
	Node  string
	State PlaceState
	// Claimant is the "namespace/name" of the pod that has Claimed it.
	Claimant string
}

// PlaceState is what has become of a hold. The values are those of the API.
type PlaceState int

// The states. A hold keeps its room in the first two.
const (
	Held    PlaceState = iota + 1
	Claimed            // by a pod that is pending
	Used               // its pod was bound, or was given another hold
	Lost               // with its node
)

// Judge says no if a hold is lost.
func (r *Reservation) Judge() Judgement {
	return Unless(slices.ContainsFunc(r.Places, func(p Place) bool { return p.State == Lost }), verdict.HoldLost)
}

// Reservation returns the reservation with an id, or ErrNotFound.
func (s *Snapshot) Reservation(id string) (*Reservation, error) {
	stored, exists := holds.Get(&s.state, id)
	if !exists {
		return nil, noReservation(id)
	}
	r := &Reservation{ID: id, ExpiresMillis: stored.ExpiresMillis, Request: stored.Request, Answer: stored.Answer}
	for _, made := range stored.Places {
		place := Place{Pod: made.Pod, Node: made.Node, State: Held}
		switch hold := s.state.Pod(made.Key(id).Path()); {
		case made.Lost:
			place.State = Lost
		case hold == nil:
			place.State = Used
		case hold.Hold.Claimant != "":
			place.State, place.Claimant = Claimed, hold.Namespace+"/"+hold.Hold.Claimant
		}
		r.Places = append(r.Places, place)
	}
	return r, nil
}

func noReservation(id string) error {
	return words.Errorf("reservation %.70q is %w", words.Name(id), ErrNotFound)
}

// Expiries yields the id of each reservation, in order, with its ExpiresMillis.
//
// Deprecated: only Berth's server needs this.
func (s *Snapshot) Expiries() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for id, r := range holds.All(&s.state) {
			if !yield(id, r.ExpiresMillis) {
				return
			}
		}
	}
}

// ReservationOwners yields the Owner of each reservation and, if it has one, the bytes that
// its holds and its answer took.
func (s *Snapshot) ReservationOwners() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for _, r := range holds.All(&s.state) {
			if !yield(r.Owner, r.Bytes) {
				return
			}
		}
	}
}

// Renew gives a reservation a new end, and returns the records to store.
func (s *Snapshot) Renew(id string, expiresMillis int64) (*Snapshot, []manifest.Record, error) {
	r, exists := holds.Get(&s.state, id)
	if !exists {
		return nil, nil, noReservation(id)
	}
	r.ExpiresMillis = expiresMillis
	next, changed := s.withLedger(func(ledger *holds.Ledger) { ledger.Put(id, r) })
	return next, changed, nil
}

// Release ends those of some reservations that exist, and returns the records to store.
func (s *Snapshot) Release(ids ...string) (*Snapshot, []manifest.Record) {
	return s.withLedger(func(ledger *holds.Ledger) {
		for _, id := range ids {
			if _, exists := holds.Get(&s.state, id); exists {
				ledger.Release(id)
			}
		}
	})
}

func (s *Snapshot) withLedger(edit func(*holds.Ledger)) (*Snapshot, []manifest.Record) {
	fork := s.state.Fork()
	ledger := holds.NewLedger(fork)
	edit(ledger)
	changed := settle(ledger)
	return &Snapshot{*fork.Freeze()}, changed
}
