package server

import "github.com/berthproject/berth/store"

// OpenOn is Open with a log of the test's own.
func OpenOn(log store.Log, config Config) (*Server, error) {
	return open(config, func() (store.Log, error) { return log, nil })
}
