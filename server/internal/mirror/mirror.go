// Package mirror copies a live cluster's objects into an inventory. It only reads
// the cluster.
//
// One feed for each kind adds to a pending batch, and one goroutine commits that
// batch: as one revision, unless several actors have changed one object. The first waits until
// every kind is listed or known to be unreadable, so no revision shows half a cluster.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berthproject/berth/engine/manifest"
)

const (
	// spacing is the least time between commits. A change to a quiet cluster is
	// committed at once.
	spacing = 100 * time.Millisecond

	// A watch cannot tell a quiet cluster from a lost one, so the API server is also
	// asked every pingInterval. It, and the store, have patience to answer.
	pingInterval = 2 * time.Second
	patience     = 3 * time.Second

	maxPause       = 5 * time.Second
	maxUnreadPause = 30 * time.Second
)

// Commit writes a batch to the inventory. If it fails, it is called again with
// that batch and all that has happened since.
type Commit func(context.Context, *Batch) error

// Mirror is the link between one cluster and one inventory.
type Mirror struct {
	api    *api
	commit Commit
	logger *slog.Logger

	state         atomic.Pointer[State]
	events, lists atomic.Uint64
	synced        chan struct{}
	wake          chan struct{} // there may be something to commit

	mu      sync.Mutex
	pending *Batch
	health  health
}

// New prepares a mirror, without contacting the cluster. Call Follow or Once next.
func New(target Target, commit Commit, logger *slog.Logger) (*Mirror, error) {
	api, err := dial(target)
	if err != nil {
		return nil, err
	}
	m := &Mirror{
		api: api, commit: commit, logger: logger,
		synced: make(chan struct{}), wake: make(chan struct{}, 1), pending: newBatch(), health: newHealth(),
	}
	m.state.Store(&State{Cause: errFirstSync, Since: time.Now()})
	return m, nil
}

// Succeed takes over from a state, before Follow. If that was stale, the inventory has
// been since then, and not since this mirror was made.
func (m *Mirror) Succeed(before *State) {
	next := *m.State()
	next.Version = before.Version
	if before.Cause != nil {
		next.Since = before.Since
	}
	m.state.Store(&next)
}

// APIServer returns the cluster's address.
func (m *Mirror) APIServer() string { return m.api.host }

// State returns how the mirror stands. It takes no lock.
func (m *Mirror) State() *State { return m.state.Load() }

// Counts returns how many watch events and full lists have been received.
func (m *Mirror) Counts() (events, lists uint64) { return m.events.Load(), m.lists.Load() }

// Synced is closed once the first full sync is committed.
func (m *Mirror) Synced() <-chan struct{} { return m.synced }

// Follow keeps the inventory up to date until ctx ends. It outlasts every failure.
func (m *Mirror) Follow(ctx context.Context) {
	m.learnVersion(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	for _, kind := range manifest.Kinds() {
		group.Go(func() { (&feed{mirror: m, kind: kind}).follow(ctx) })
	}
	group.Go(func() {
		for sleep(ctx, pingInterval) {
			if version, err := m.api.ping(ctx, patience); ctx.Err() == nil {
				m.update(func() { m.health.version, m.health.unreachable = version, err })
			}
		}
	})
	for pause := time.Duration(0); sleep(ctx, pause); {
		select {
		case <-ctx.Done():
		case <-m.wake:
			pause = longer(pause, maxPause)
			if m.flush(ctx) == nil {
				pause = spacing
			}
		}
	}
}

// learnVersion comes before the first sync, so that no answer is given as another version.
func (m *Mirror) learnVersion(ctx context.Context) {
	version, _ := m.api.ping(ctx, patience) // if the server is away, the lists will say so
	m.update(func() { m.health.version = version })
}

// Once reads the cluster and commits it, watching nothing. It gives up at the
// first failure, other than a kind that cannot be read.
func (m *Mirror) Once(ctx context.Context) error {
	m.learnVersion(ctx)
	group, listing := errgroup.WithContext(ctx)
	for _, kind := range manifest.Kinds() {
		group.Go(func() error {
			_, err := (&feed{mirror: m, kind: kind}).list(listing)
			if _, unread := errors.AsType[Reason](err); unread {
				m.failed(kind, err)
				return nil
			}
			m.watched(kind, err)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("read the cluster at %s: %w", m.api.host, err)
	}
	return m.flush(ctx)
}

// flush commits the pending batch, or else keeps it.
func (m *Mirror) flush(ctx context.Context) error {
	m.mu.Lock()
	if !m.health.settled() {
		m.mu.Unlock()
		return nil
	}
	batch := m.pending
	m.pending, m.health.committing, m.health.uncommitted = newBatch(), m.health.uncommitted, false
	m.mu.Unlock()

	finished := false // guarded by mu
	slow := time.AfterFunc(patience, func() {
		m.update(func() {
			if !finished && m.health.unstored == nil {
				m.health.unstored = errSlowStore
			}
		})
	})
	defer slow.Stop()
	err := m.commit(ctx, batch)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	m.update(func() {
		finished, m.health.unstored = true, err
		if err != nil {
			batch.absorb(m.pending)
			m.pending, m.health.uncommitted = batch, m.health.uncommitted || m.health.committing
			m.signal()
		}
		m.health.committing, m.health.synced = false, m.health.synced || err == nil
	})
	return err
}

func (m *Mirror) signal() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *Mirror) changed(key manifest.Key, c change, verdict *Verdict) {
	m.events.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pending.put(key, c)
	if m.pending.Heard.IsZero() {
		m.pending.Heard = time.Now()
	}
	if verdict != nil {
		m.pending.note(*verdict)
	}
	m.signal()
}

func (m *Mirror) listed(kind manifest.Kind, records []manifest.Record) {
	m.lists.Add(1)
	m.update(func() {
		m.pending.replace(kind, records)
		delete(m.health.unread, kind)
		if m.health.behind[kind] == nil {
			m.health.behind[kind] = errCatchingUp // until it is watched
		}
		m.health.uncommitted = true
	})
}

// watched notes how the opening of a watch went. The first sync waits for that, so
// that a mirror that has just become ready is also current.
func (m *Mirror) watched(kind manifest.Kind, err error) {
	m.update(func() {
		m.health.behind[kind] = err
		if err == nil {
			delete(m.health.behind, kind)
		}
		delete(m.health.awaited, kind)
		m.signal()
	})
}

// failed notes why a kind is not being watched. Its objects stay, unless the
// cluster cannot have any: an API server that is starting forbids everything.
func (m *Mirror) failed(kind manifest.Kind, err error) {
	m.update(func() {
		reason, unread := errors.AsType[Reason](err)
		if !unread {
			m.health.behind[kind] = err
			return
		}
		if reason == NotServed && m.health.unread[kind] != NotServed {
			m.pending.replace(kind, nil)
		}
		m.health.unread[kind] = reason
		delete(m.health.behind, kind)
		delete(m.health.awaited, kind)
		m.signal()
	})
}

// update makes a change under the lock, and publishes the state that follows.
func (m *Mirror) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	wasSynced, before := m.health.synced, m.State()
	change()
	after := m.health.state(before)
	m.state.Store(after)
	after.log(m.logger, before)
	if m.health.synced && !wasSynced {
		close(m.synced)
	}
}

// longer returns the pause after another failure.
func longer(pause, longest time.Duration) time.Duration {
	return wait.Jitter(min(max(2*pause, spacing), longest*4/5), 0.25)
}

// sleep reports whether ctx outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err() == nil
}
