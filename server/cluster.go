package server

import (
	"context"
	"errors"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/server/internal/dryrun"
	"github.com/berthproject/berth/server/internal/live"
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
	// DryRun has its API server admit the pods of each question, without storing them. It
	// needs Once: a server that others ask would lend them its right to create pods.
	DryRun bool
}

// dryRunner returns nil unless there is a cluster, and it is to admit pods.
func (c *Cluster) dryRunner() (*dryrun.Client, error) {
	if c == nil || !c.DryRun {
		return nil, nil
	}
	if !c.Once {
		return nil, errors.New("only a cluster that is read once can have dry runs")
	}
	config, err := c.target().RESTConfig()
	if err != nil {
		return nil, err
	}
	return dryrun.Dial(config)
}

func (c *Cluster) target() mirror.Target {
	return mirror.Target{Kubeconfig: c.Kubeconfig, Context: c.Context, InCluster: c.InCluster}
}

// Namespace returns the namespace that the kubeconfig's context names, if any.
func (c *Cluster) Namespace() (string, error) { return c.target().Namespace() }

// newLink returns nil for a server without a cluster.
func (s *Server) newLink(schedulers *engine.Schedulers) (*live.Link, error) {
	cluster := s.config.Cluster
	if cluster == nil {
		return nil, nil
	}
	return live.New(live.Config{
		Target: cluster.target(), Once: cluster.Once,
		Inventory: s.inventory, Schedulers: schedulers, Recorder: s.recorder, Logger: s.config.Logger,
	})
}

// ReadCluster fills the inventory from a Config.Cluster that is to be read once.
func (s *Server) ReadCluster(ctx context.Context) error { return s.link.ReadOnce(ctx) }
