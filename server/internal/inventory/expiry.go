package inventory

import (
	"context"
	"time"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// ExpiryInterval is how late a reservation may end, and so the shortest life of one.
const ExpiryInterval = time.Second

// ExpireReservations is a duty of the leader. Expiry is a commit, so that no answer
// depends on when it is asked, and a past revision keeps its holds.
func (inv *Inventory) ExpireReservations(term context.Context) {
	ticker := time.NewTicker(ExpiryInterval)
	defer ticker.Stop()
	for {
		if len(expired(inv.Latest().Snapshot)) > 0 {
			_, err := inv.Write(term, By("expiry"), func(latest State) (*engine.Snapshot, []manifest.Record, error) {
				next, changed := latest.Snapshot.Release(expired(latest.Snapshot)...) // some may have been renewed since
				return next, changed, nil
			})
			if err != nil && term.Err() == nil {
				inv.logger.Error("reservations could not be expired", "error", err)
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
