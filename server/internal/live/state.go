package live

import (
	"context"
	"time"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/agreement"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/mirror"
)

var alreadySynced = func() <-chan struct{} {
	synced := make(chan struct{})
	close(synced)
	return synced
}()

// Synced is closed once the server is ready.
func (l *Link) Synced() <-chan struct{} {
	if l == nil {
		return alreadySynced
	}
	return l.ready
}

// Unready returns why the server is not ready, or nil.
func (l *Link) Unready() error {
	select {
	case <-l.Synced():
		return nil
	default:
		return failure.Because(berthv1.ErrorReason_ERROR_REASON_NOT_READY, "the server has yet to read its cluster; 'berth status' says more")
	}
}

// State returns how the mirror stands, or nil.
func (l *Link) State() *mirror.State {
	if l == nil {
		return nil
	}
	now := l.lastKnown.Load()
	if own := l.ownMirror.Load(); own != nil {
		now = own.State()
	}
	if replica := l.config.Inventory.Status(); replica.Trouble != nil {
		return now.Stale(replica.Trouble, replica.Current)
	}
	return now
}

// Status is all that there is to tell of a link.
type Status struct {
	APIServer string
	State     *mirror.State
	// Events and Lists are what this server's mirror has read in its present term.
	Events, Lists uint64
	// Agreement is nil for a cluster that is read once.
	Agreement *agreement.Tally
}

// Status returns nil for a server without a cluster.
func (l *Link) Status() *Status {
	if l == nil {
		return nil
	}
	status := &Status{APIServer: l.apiServer, State: l.State()}
	if own := l.ownMirror.Load(); own != nil {
		status.Events, status.Lists = own.Counts()
	}
	if l.checker != nil {
		status.Agreement = new(l.checker.Tally())
	}
	return status
}

// shareState tells other replicas how this one's mirror stands, or hears it from them.
func (l *Link) shareState(ctx context.Context) {
	inv, ticker := l.config.Inventory, time.NewTicker(200*time.Millisecond)
	defer ticker.Stop()
	var readyAt *uint64 // a revision that has a full sync in it
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		ready := l.Unready() == nil
		latest := uint64(inv.Latest().Revision)
		if ready && readyAt == nil {
			readyAt = &latest
		}
		replica := inv.Status()
		if replica.Leads {
			inv.Announce(l.State().Encode(readyAt))
			continue
		}
		inv.Announce(nil)
		heard, leaderReadyAt := l.lastKnown.Load().Heard(replica.Note)
		l.lastKnown.Store(heard)
		if leaderReadyAt != nil && *leaderReadyAt <= latest {
			l.markReady()
		}
	}
}
