// Package cli is the berth command. It turns flags and files into RPCs and
// renders the answers; it reads no manifest and holds no placement rule.
package cli

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/clients/internal/connection"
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
	// Plugin says that it runs as `kubectl berth`, and asks the current context by default.
	Plugin bool
}

// errNo is a command's result when the answer, already printed, is no.
var errNo = errors.New("the answer is no")

// Run runs a command line and returns its exit status: 0 for yes, 1 for no, and
// 2 if there is no answer.
func (app App) Run(ctx context.Context, args []string) int {
	s := &session{App: app, out: newPrinter(app.Stdout), err: newPrinter(app.Stderr)}
	root := s.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if s.out.failure != nil {
		err = s.out.failure
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNo):
		return 1
	}
	s.err.lines(s.err.paint(red, "berth:")+" ", messageOf(err))
	return 2
}

// session is one run of the command.
type session struct {
	App
	out, err  *printer
	stdinUsed bool
	quiet     bool // leave out read reports, which quote files

	inventory       []string
	connection      connection.Flags
	cluster         Cluster
	mirroredOnly    bool
	withoutPlanned  bool
	standalone      bool // no inventory is asked
	revision        uint64
	namespace       string
	output          string
	schedulerConfig string
}

// messageOf returns an error's text without the framing that gRPC adds.
func messageOf(err error) string { return status.Convert(err).Message() }
