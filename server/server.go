// Package server is Berth as a service: one writer that commits revisions to a
// store and publishes snapshots, and the RPC handlers that read them.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"log/slog"
	"sync"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/events"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/live"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/standing"
	"github.com/berthproject/berth/server/internal/telemetry"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/server/internal/transport"
	"github.com/berthproject/berth/store"
)

// Config says how to run a server. The zero value is a server that keeps nothing.
type Config struct {
	// DataDir is the folder of the store. If empty, the inventory lives in
	// memory and has no history.
	DataDir string
	// Store says how much history to keep there, and whether replicas share it.
	Store store.Options
	// SchedulerConfig is the cluster's KubeSchedulerConfiguration. Nil means
	// kube-scheduler as it comes.
	SchedulerConfig *berthv1.Manifest
	// Catalog is instance types and their prices, for requests that bring none. It may be nil.
	Catalog *berthv1.Manifest
	// Cluster is a live cluster to mirror into the inventory. Nil means none.
	Cluster *Cluster
	// TLS secures both ports. Nil means plaintext.
	TLS *tls.Config
	// Access says who may do what. Nil means that whoever reaches a port may do anything.
	Access *Access
	// MemoryBudget is the bytes that the process may use. Calls that would pass it wait, or
	// are refused. Go's memory limit should be a little less. Zero means no bound.
	MemoryBudget int64
	// StandingCPU is how many processors, such as 0.1, may keep standing answers fresh in the
	// background. Zero means that none are kept.
	StandingCPU float64
	// PublishEvents has the leader tell Cluster why its pods are pending or are never created.
	PublishEvents bool
	// Origins, such as "https://portal.example", are the other sites whose pages may call.
	Origins []string
	// Console is the web console's files, served on the HTTP port. Nil means none.
	Console fs.FS
	// Logger gets the errors that callers are not shown. Nil means slog's default.
	Logger *slog.Logger
	// Telemetry is where traces and metrics go.
	Telemetry Telemetry
}

// Server is an inventory that can be served.
type Server struct {
	config    Config // with a logger
	inventory *inventory.Inventory
	link      *live.Link // nil if no cluster is mirrored
	questions *question.Builder
	calls     *traffic.Traffic // those of the ports

	standing  *standing.Keeper  // nil if no answers are kept
	publisher *events.Publisher // nil if no Events are published

	guard   *access.Guard // nil without access control
	origins access.Origins
	console transport.Console

	recorder     *telemetry.Recorder
	stopReadings func() error

	background sync.WaitGroup
	stop       context.CancelFunc // ends it
}

// Open loads the inventory. Close releases it.
func Open(config Config) (*Server, error) {
	return open(config, func() (store.Log, error) {
		if config.DataDir == "" {
			return store.Discard, nil
		}
		return store.Open(config.DataDir, config.Store)
	})
}

// open calls openLog only once the rest of the configuration has been read.
func open(config Config, openLog func() (store.Log, error)) (_ *Server, err error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Server{config: config}
	s.calls = traffic.New(traffic.Budget{Bytes: config.MemoryBudget, Objects: s.countObjects})
	s.recorder, err = telemetry.New(config.Telemetry.Traces, config.Telemetry.Propagator, config.Telemetry.Meters)
	if err != nil {
		return nil, err
	}
	var schedulers *engine.Schedulers
	if config.SchedulerConfig != nil {
		schedulers, err = fromproto.Schedulers(config.SchedulerConfig)
		if err != nil {
			return nil, err
		}
	}
	var catalog *engine.Catalog
	if config.Catalog != nil {
		if catalog, err = fromproto.Catalog(config.Catalog); err != nil {
			return nil, err
		}
	}
	s.origins, err = access.ParseOrigins(config.Origins)
	if err != nil {
		return nil, err
	}
	s.guard, err = newGuard(config)
	if err != nil {
		return nil, err
	}
	s.console, err = transport.ReadConsole(config.Console)
	if err != nil {
		return nil, err
	}
	log, err := openLog()
	if err != nil {
		return nil, err
	}
	s.inventory, err = inventory.Open(log, config.Logger)
	if err != nil {
		return nil, err
	}
	if s.inventory.Latest().Revision > 0 {
		s.inventory.ReleaseMemory()
	}
	s.link, err = s.newLink(schedulers)
	if err != nil {
		return nil, errors.Join(err, s.inventory.Close())
	}
	s.questions = &question.Builder{Inventory: s.inventory, Link: s.link, Schedulers: schedulers, Catalog: catalog}
	if s.questions.DryRun, err = config.Cluster.dryRunner(); err == nil {
		err = s.prepareStanding()
	}
	if err == nil {
		s.stopReadings, err = s.recorder.Watch(s.reading)
	}
	if err != nil {
		return nil, errors.Join(err, s.inventory.Close())
	}
	s.startBackground()
	return s, nil
}

// startBackground starts what every replica does, and what only the leader does.
func (s *Server) startBackground() {
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	if s.guard != nil {
		s.background.Go(func() { s.guard.Follow(ctx) })
	}
	duties := []func(term context.Context){s.inventory.ExpireReservations}
	if s.link != nil && !s.config.Cluster.Once {
		s.background.Go(func() { s.link.Run(ctx) })
		duties = append(duties, s.link.Follow)
	}
	if s.standing != nil {
		s.background.Go(func() { s.standing.Run(ctx) })
	}
	if s.publisher != nil {
		duties = append(duties, s.publisher.Publish)
	}
	s.background.Go(func() { s.inventory.Lead(ctx, duties...) })
}

// Close waits for the write in progress, refuses others and closes the store.
func (s *Server) Close() error {
	s.stop()
	s.background.Wait()
	return errors.Join(s.stopReadings(), s.inventory.Close())
}
