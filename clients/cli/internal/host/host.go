// Package host is the surroundings of one run of the command: its streams, its
// files, and what the program that embeds it can do.
package host

import (
	"io"
	"log/slog"
	"os/user"

	"github.com/berthproject/berth/clients/cli/internal/render"
)

// Host has the fields of cli.App, which documents them, and a printer for each stream.
type Host struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Out, Err       *render.Printer

	Open      func(ServiceConfig) (Service, error)
	Restore   func(dataDir string, backup io.Reader) (uint64, error)
	Check     func(dataDir string) (uint64, error)
	Namespace func(Cluster) (string, error)
	Plugin    bool
	// DefineKinds adds the custom kinds that a file describes. It may be nil.
	DefineKinds func(name string, content []byte) error

	stdinUsed bool
}

// Logger logs to standard error.
func (h *Host) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(h.Stderr, nil)) }

// Actor is the name that the history gives this user.
func Actor() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
}
