// Package live links an inventory to a live cluster: it runs the mirror while this server
// leads, hears how it stands while another replica does, and says what that means for
// a question or a write.
package live

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/agreement"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/mirror"
	"github.com/berthproject/berth/server/internal/telemetry"
)

// Config says which cluster to mirror, and into what.
type Config struct {
	Target mirror.Target
	// Once leaves the cluster to ReadOnce, in place of Run and Follow.
	Once       bool
	Inventory  *inventory.Inventory
	Schedulers *engine.Schedulers
	Recorder   *telemetry.Recorder
	Logger     *slog.Logger
}

// Link is a server's link to a cluster. For a server that has none it is nil, and all
// methods but Run and Follow take that.
type Link struct {
	config    Config
	apiServer string
	checker   *agreement.Checker // nil if the cluster is read once

	ownMirror atomic.Pointer[mirror.Mirror] // nil while another replica leads
	lastKnown atomic.Pointer[mirror.State]  // how the mirror stands then

	ready     chan struct{} // closed once the inventory has had a full sync
	markReady func()
	// hadMirror says that the store had an earlier run's mirror to answer from.
	hadMirror bool
	unplanned atomic.Pointer[unplanned]
}

// New tries the configuration, and asks nothing of the cluster yet.
func New(config Config) (*Link, error) {
	l := &Link{config: config, ready: make(chan struct{})}
	l.markReady = sync.OnceFunc(func() { close(l.ready) })
	// Each term has a mirror of its own. This one serves only to read once.
	first, err := mirror.New(config.Target, l.commit, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	l.apiServer = first.APIServer()
	l.lastKnown.Store(first.State())
	l.hadMirror = hasMirrored(config.Inventory.Latest().Snapshot)
	if config.Once {
		l.ownMirror.Store(first)
	} else {
		l.checker = agreement.New(config.Schedulers)
	}
	return l, nil
}

func hasMirrored(snapshot *engine.Snapshot) bool {
	for record := range snapshot.List("", "", manifest.Key{}) {
		if record.Origin == manifest.Mirrored {
			return true
		}
	}
	return false
}

// ReadOnce fills the inventory from a cluster that is not followed.
func (l *Link) ReadOnce(ctx context.Context) error {
	if l == nil || !l.config.Once {
		return errors.New("the server has no cluster to read once")
	}
	err := l.ownMirror.Load().Once(ctx)
	if err == nil {
		l.markReady()
	}
	return err
}

// Run does what every replica does for a cluster that is followed, until ctx ends.
func (l *Link) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { l.checker.Run(ctx) })
	if l.config.Inventory.Status().Shared {
		running.Go(func() { l.shareState(ctx) })
	}
	running.Wait()
}
