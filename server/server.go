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
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/access"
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
	// Cluster is a live cluster to mirror into the inventory. Nil means none.
	Cluster *Cluster
	// TLS secures both ports. Nil means plaintext.
	TLS *tls.Config
	// Access says who may do what. Nil means that whoever reaches a port may do anything.
	Access *Access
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
	inventory  *inventory
	logger     *slog.Logger
	telemetry  observing
	schedulers *engine.Schedulers
	console    console
	live       *live // nil if no cluster is mirrored

	tls     *tls.Config
	access  *access.Guard // nil without access control
	origins access.Origins

	background sync.WaitGroup
	stop       context.CancelFunc // ends it
}

// Open loads the inventory. Close releases it.
func Open(config Config) (_ *Server, err error) {
	s := &Server{logger: cmp.Or(config.Logger, slog.Default())}
	if s.telemetry, err = config.Telemetry.open(); err != nil {
		return nil, err
	}
	if config.SchedulerConfig != nil {
		if s.schedulers, err = readSchedulers(config.SchedulerConfig); err != nil {
			return nil, err
		}
	}
	if err := s.openAccess(config); err != nil {
		return nil, err
	}
	if s.console, err = readConsole(config.Console); err != nil {
		return nil, err
	}
	log := store.Discard
	if config.DataDir != "" {
		if log, err = store.Open(config.DataDir, config.Store); err != nil {
			return nil, err
		}
	}
	if s.inventory, err = openInventory(log, s.logger); err != nil {
		return nil, err
	}
	if s.inventory.latest.Load().revision > 0 {
		s.releaseMemory()
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	if config.Cluster != nil {
		if err := s.openCluster(ctx, config.Cluster); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	if err := s.watchSelf(config.DataDir); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if s.access != nil {
		s.background.Go(func() { s.access.Follow(ctx) })
	}
	s.background.Go(func() { s.lead(ctx) })
	return s, nil
}

// releaseMemory gives the garbage of a bulk load back to the system, in the
// background. An idle server would hold it for minutes: 1.7 GB after importing
// 100,000 real pods. One that keeps nothing is about to exit, and need not.
func (s *Server) releaseMemory() {
	if s.inventory.log == store.Discard {
		return
	}
	go func() {
		runtime.GC() // pools, such as bbolt's of pages, outlive one collection
		debug.FreeOSMemory()
	}()
}

// Close waits for the write in progress, refuses others and closes the store.
func (s *Server) Close() error {
	s.stop()
	s.background.Wait()
	return errors.Join(s.telemetry.close(), s.inventory.close())
}
