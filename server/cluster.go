package server

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/agreement"
	"github.com/berthproject/berth/server/internal/mirror"
	"github.com/berthproject/berth/store"
)

// Cluster names a live cluster to mirror.
type Cluster struct {
	// Kubeconfig is a file. Empty means $KUBECONFIG, else ~/.kube/config.
	Kubeconfig string
	// Context is one of its contexts. Empty means the current one.
	Context string
	// InCluster uses the pod's service account instead of both.
	InCluster bool
	// Once leaves the cluster to ReadCluster. Otherwise it is followed from Open on.
	Once bool
}

func (c *Cluster) target() mirror.Target {
	return mirror.Target{Kubeconfig: c.Kubeconfig, Context: c.Context, InCluster: c.InCluster}
}

// Namespace returns the namespace that the kubeconfig's context names, if any.
func (c *Cluster) Namespace() (string, error) { return c.target().Namespace() }

// live is a server's link to a cluster. Its methods take nil for a server that has none.
type live struct {
	target    mirror.Target
	apiServer string
	log       store.Log
	checker   *agreement.Checker // nil if the cluster is read once

	// own is this server's mirror: nil while another replica leads, of whose it has heard.
	own   atomic.Pointer[mirror.Mirror]
	heard atomic.Pointer[mirror.State]

	ready     chan struct{} // closed once the inventory has had a full sync
	markReady func()
	// remembered says that the store had an earlier run's mirror to answer from.
	remembered bool
	unplanned  atomic.Pointer[unplanned]
}

// unplanned is the latest snapshot that a view has asked for without planned nodes.
type unplanned struct {
	of  *engine.Snapshot
	get func() *engine.Snapshot
}

func (s *Server) openCluster(ctx context.Context, cluster *Cluster) error {
	// Each term has a mirror of its own. This one tries the configuration, and reads once.
	first, err := mirror.New(cluster.target(), s.commitBatch, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	l := &live{target: cluster.target(), apiServer: first.APIServer(), log: s.inventory.log, ready: make(chan struct{})}
	l.markReady = sync.OnceFunc(func() { close(l.ready) })
	l.heard.Store(first.State())
	for record := range s.inventory.latest.Load().snapshot.List("", "", manifest.Key{}) {
		if l.remembered = record.Origin == manifest.Mirrored; l.remembered {
			break
		}
	}
	if s.live = l; cluster.Once {
		l.own.Store(first)
		return nil
	}
	l.checker = agreement.New(s.schedulers)
	s.background.Go(func() { l.checker.Run(ctx) })
	if l.log.Status().Shared {
		s.background.Go(func() { s.shareMirrorState(ctx) })
	}
	return nil
}

// followCluster mirrors the cluster until a term ends.
func (s *Server) followCluster(term context.Context) {
	l := s.live
	m, err := mirror.New(l.target, s.commitBatch, s.logger)
	for ; err != nil; m, err = mirror.New(l.target, s.commitBatch, s.logger) {
		l.heard.Store(l.heard.Load().Stale(err, time.Now()))
		select {
		case <-term.Done():
			return
		case <-time.After(time.Second):
		}
	}
	s.logger.Info("mirroring", "cluster", m.APIServer())
	m.Succeed(l.heard.Load())
	l.own.Store(m)
	defer l.own.Store(nil)
	go func() {
		select {
		case <-m.Synced():
			l.markReady()
		case <-term.Done():
		}
	}()
	m.Follow(term)
	l.heard.Store(m.State().Stale(errors.New("this replica has stopped mirroring"), time.Now()))
}

// shareMirrorState tells other replicas how this one's mirror stands, or hears it from them.
func (s *Server) shareMirrorState(ctx context.Context) {
	l, ticker := s.live, time.NewTicker(200*time.Millisecond)
	defer ticker.Stop()
	var synced *uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		ready := l.unready() == nil
		latest := uint64(s.inventory.latest.Load().revision)
		if ready && synced == nil {
			synced = &latest
		}
		if status := l.log.Status(); status.Leads {
			l.log.Announce(l.state().Encode(synced))
		} else {
			l.log.Announce(nil)
			next, from := l.heard.Load().Heard(status.Note)
			if l.heard.Store(next); from != nil && *from <= latest {
				l.markReady()
			}
		}
	}
}

// ReadCluster fills the inventory from a Config.Cluster that is to be read once.
func (s *Server) ReadCluster(ctx context.Context) error {
	if s.live == nil || s.live.checker != nil {
		return errors.New("the server has no cluster to read once")
	}
	err := s.live.own.Load().Once(ctx)
	if err == nil {
		s.live.markReady()
	}
	return err
}

// largeSync is the number of changes from which a sync's garbage is worth a collection.
const largeSync = 10_000

func (s *Server) commitBatch(ctx context.Context, batch *mirror.Batch) error {
	var (
		before  state
		after   *engine.Snapshot
		applied engine.Applied
	)
	revision, err := s.inventory.write(ctx, batch.Actor, func(latest state) (_ *engine.Snapshot, _ []manifest.Record, err error) {
		before = latest
		after, applied, err = latest.snapshot.Apply(batch.Records(latest.snapshot))
		return after, applied.Changed, err
	})
	if err != nil {
		return err
	}
	s.telemetry.Mirrored(ctx, batch.Heard)
	if len(applied.Changed) > largeSync {
		s.releaseMemory()
	}
	if s.live.checker != nil && len(applied.Changed)+len(batch.Verdicts) > 0 {
		now := s.live.state()
		s.live.checker.Add(agreement.Step{
			Before:   agreement.Revision{Number: before.revision, Snapshot: before.snapshot.Lacking(now.Lacking)},
			After:    agreement.Revision{Number: revision, Snapshot: after},
			Verdicts: batch.Verdicts, Dropped: batch.Dropped, Stale: now.Cause != nil,
		})
	}
	return nil
}
