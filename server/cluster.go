package server

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/agreement"
	"github.com/berthproject/berth/server/internal/mirror"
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
	mirror  *mirror.Mirror
	checker *agreement.Checker // nil if the cluster is read once
	// remembered says that the store had an earlier run's mirror to answer from.
	remembered bool
	unplanned  atomic.Pointer[unplanned]
	stop       func()
}

// unplanned is the latest snapshot that a view has asked for without planned nodes.
type unplanned struct {
	of  *engine.Snapshot
	get func() *engine.Snapshot
}

func (s *Server) openCluster(cluster *Cluster) (err error) {
	l, logger := &live{stop: func() {}}, s.logger
	if cluster.Once {
		logger = slog.New(slog.DiscardHandler) // the answer says it all
	}
	if l.mirror, err = mirror.New(cluster.target(), s.commitBatch, logger); err != nil {
		return err
	}
	for record := range s.inventory.latest.Load().snapshot.List("", "", manifest.Key{}) {
		if l.remembered = record.Origin == manifest.Mirrored; l.remembered {
			break
		}
	}
	if s.live = l; cluster.Once {
		return nil
	}
	logger.Info("mirroring", "cluster", l.mirror.APIServer())
	l.checker = agreement.New(s.schedulers)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { l.mirror.Follow(ctx) })
	running.Go(func() { l.checker.Run(ctx) })
	l.stop = func() {
		cancel()
		running.Wait()
	}
	return nil
}

// ReadCluster fills the inventory from a Config.Cluster that is to be read once.
func (s *Server) ReadCluster(ctx context.Context) error {
	if s.live == nil || s.live.checker != nil {
		return errors.New("the server has no cluster to read once")
	}
	return s.live.mirror.Once(ctx)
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
	if len(applied.Changed) > largeSync {
		s.releaseMemory()
	}
	if s.live.checker != nil && len(applied.Changed)+len(batch.Verdicts) > 0 {
		now := s.live.mirror.State()
		s.live.checker.Add(agreement.Step{
			Before:   agreement.Revision{Number: before.revision, Snapshot: before.snapshot.Lacking(now.Lacking)},
			After:    agreement.Revision{Number: revision, Snapshot: after},
			Verdicts: batch.Verdicts, Dropped: batch.Dropped, Stale: now.Cause != nil,
		})
	}
	return nil
}

var alreadySynced = func() <-chan struct{} {
	synced := make(chan struct{})
	close(synced)
	return synced
}()

// synced is closed once the server is ready.
func (l *live) synced() <-chan struct{} {
	if l == nil {
		return alreadySynced
	}
	return l.mirror.Synced()
}

// unready returns why the server is not ready, or nil.
func (l *live) unready() error {
	select {
	case <-l.synced():
		return nil
	default:
		return refuse(codes.Unavailable, "the server has yet to read its cluster; 'berth status' says more")
	}
}

// view returns a revision as a question should see it, and notes in the report how
// the mirror stands. That is read first, so the revision is no older than it says.
func (l *live) view(ctx context.Context, inv *inventory, in *input, view *berthv1.View) (state, error) {
	if l == nil {
		return inv.at(ctx, view.GetRevision())
	}
	if err := l.unready(); err != nil && !l.remembered {
		return state{}, err
	}
	now := l.mirror.State()
	at, err := inv.at(ctx, view.GetRevision())
	switch {
	case err != nil:
		return at, err
	case view.GetMirroredOnly():
		at.snapshot = at.snapshot.MirroredOnly()
	case view.GetWithoutPlanned() && view.GetRevision() != 0:
		at.snapshot = at.snapshot.WithoutPlanned()
	case view.GetWithoutPlanned():
		at.snapshot = l.withoutPlanned(at.snapshot)
	}
	if in.mirror = now; len(now.Lacking) > 0 {
		at.snapshot = at.snapshot.Lacking(now.Lacking)
	}
	return at, nil
}

func (l *live) withoutPlanned(latest *engine.Snapshot) *engine.Snapshot {
	cached := l.unplanned.Load()
	if cached == nil || cached.of != latest {
		cached = &unplanned{latest, sync.OnceValue(latest.WithoutPlanned)}
		l.unplanned.Store(cached)
	}
	return cached.get()
}

// state returns how the mirror stands, or nil.
func (l *live) state() *mirror.State {
	if l == nil {
		return nil
	}
	return l.mirror.State()
}

// split sets apart the records that would overwrite what the mirror keeps up to
// date. What it has left of a kind that it can no longer read is anyone's to change.
func (l *live) split(latest *engine.Snapshot, records []manifest.Record) (free []manifest.Record, mirrored []manifest.Key) {
	if l == nil {
		return records, nil
	}
	lacking := l.mirror.State().Lacking
	for _, record := range records {
		if latest.Get(record.Key).Origin == manifest.Mirrored && !slices.Contains(lacking, record.Key.Kind) {
			mirrored = append(mirrored, record.Key)
		} else {
			free = append(free, record)
		}
	}
	return free, mirrored
}
