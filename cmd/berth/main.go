// Command berth says where Kubernetes workloads would run, and why.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/berthproject/berth/clients/cli"
	"github.com/berthproject/berth/clients/web"
	_ "github.com/berthproject/berth/cmd/berth/internal/headstart"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server"
	"github.com/berthproject/berth/store"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	app := cli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Open: open, Restore: server.Restore, Check: server.Check, Namespace: namespace}
	app.DefineKinds = func(name string, content []byte) error {
		return manifest.DefineKinds(manifest.Source{Name: name, Data: content})
	}
	app.Plugin = strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "kubectl-berth"
	os.Exit(app.Run(ctx, os.Args[1:]))
}

func open(config cli.ServiceConfig) (cli.Service, error) {
	// The writer keeps its Go processor for part of each wait on the disk, which
	// idles a core that questions could use. With one to spare, about a quarter more
	// of them are answered beside 1,000 commits a second on two cores.
	if config.DataDir != "" && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
	// The collector aims a tenth below the budget, as it can overshoot, and not all memory is Go's.
	if config.MemoryBudget > 0 {
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), config.MemoryBudget/10*9))
	}
	options := store.Options{Retention: store.Retention{Age: config.HistoryAge, Bytes: config.HistoryBytes}}
	if etcd := config.Etcd; etcd != nil {
		options.Group = &store.Group{Endpoints: etcd.Endpoints, Prefix: etcd.Prefix, TLS: etcd.TLS, User: etcd.User, Password: etcd.Password, Logger: config.Logger}
	}
	return server.Open(server.Config{
		DataDir: config.DataDir, SchedulerConfig: config.SchedulerConfig, Catalog: config.Catalog, Logger: config.Logger,
		Store: options, Cluster: (*server.Cluster)(config.Cluster), Telemetry: server.Telemetry(config.Telemetry),
		TLS: config.TLS, Access: (*server.Access)(config.Access), Origins: config.Origins, Console: web.Console(), MemoryBudget: config.MemoryBudget,
		StandingCPU: config.StandingCPU, PublishEvents: config.PublishEvents,
	})
}

func namespace(cluster cli.Cluster) (string, error) { return (*server.Cluster)(&cluster).Namespace() }
