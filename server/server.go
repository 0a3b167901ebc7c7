// Package server is Berth as a service: one writer that commits revisions to a
// store and publishes snapshots, and the RPC handlers that read them.
package server

import (
	"cmp"
	"log/slog"

	"github.com/berthproject/berth/store"
)

// Config says how to run a server. The zero value is a server that keeps nothing.
type Config struct {
	// DataDir is the folder of the store. If empty, the inventory lives in
	// memory and has no history.
	DataDir string
	// Logger gets the errors that callers are not shown. Nil means slog's default.
	Logger *slog.Logger
}

// Server is an inventory that can be served.
type Server struct {
	inventory *inventory
	logger    *slog.Logger
}

// Open loads the inventory. Close releases it.
func Open(config Config) (*Server, error) {
	log := store.Discard
	if config.DataDir != "" {
		var err error
		if log, err = store.Open(config.DataDir); err != nil {
			return nil, err
		}
	}
	inventory, err := openInventory(log)
	if err != nil {
		return nil, err
	}
	return &Server{inventory, cmp.Or(config.Logger, slog.Default())}, nil
}

// Close waits for the write in progress, refuses others and closes the store.
func (s *Server) Close() error { return s.inventory.close() }
