// Package e2e_test holds Berth to a real control plane. `make e2e` runs it.
package e2e_test

import (
	"log"
	"testing"

	"github.com/berthproject/berth/test/internal/plane"
)

// shared is the one control plane, on which the tests take turns.
var shared *plane.Plane

func TestMain(m *testing.M) {
	var err error
	if shared, err = plane.Start(); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := shared.Stop(); err != nil {
		log.Fatal(err)
	}
}
