// Package cli is the berth command. It turns flags and files into RPCs and
// renders the answers; it reads no manifest and holds no placement rule.
package cli

import (
	"context"
	"errors"
	"io"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/commands"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
)

// App is the command with its surroundings.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Open starts the service behind `serve` and `--inventory`.
	Open func(ServiceConfig) (Service, error)
	// Restore makes a data folder from a backup, and Check reads all of one. Both
	// return its revision.
	Restore func(dataDir string, backup io.Reader) (uint64, error)
	Check   func(dataDir string) (uint64, error)
	// Namespace returns the one that a cluster's context names, if any.
	Namespace func(Cluster) (string, error)
	// DefineKinds adds the custom kinds that a file describes, before any service is opened.
	DefineKinds func(name string, content []byte) error
	// Plugin says that it runs as `kubectl berth`, and asks the current context by default.
	Plugin bool
}

// Run runs a command line and returns its exit status: 0 for yes, 1 for no, and
// 2 if there is no answer. An unknown gives 0, or with --strict 3.
func (app App) Run(ctx context.Context, args []string) int {
	h := app.host()
	root := commands.Root(h)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if h.Out.Err() != nil {
		err = h.Out.Err()
	}
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[answer.ExitStatus](err); ok {
		return int(status)
	}
	render.Error(h.Err, rpc.Message(err))
	return 2
}

func (app App) host() *host.Host {
	return &host.Host{
		Stdin: app.Stdin, Stdout: app.Stdout, Stderr: app.Stderr,
		Out: render.NewPrinter(app.Stdout), Err: render.NewPrinter(app.Stderr),
		Open:      func(config host.ServiceConfig) (host.Service, error) { return app.Open(serviceConfig(config)) },
		Namespace: func(cluster host.Cluster) (string, error) { return app.Namespace(Cluster(cluster)) },
		Restore:   app.Restore, Check: app.Check, Plugin: app.Plugin, DefineKinds: app.DefineKinds,
	}
}
