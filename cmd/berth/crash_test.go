package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

var kills = flag.Int("kills", 12, "how many times to kill a server under writes")

const roomyCPUs = 1000

func TestAKillLosesNoAcknowledgedWriteAndShowsNoPartialOne(t *testing.T) {
	// With little history nearly every commit trims the log, or sweeps so that it can.
	// A store takes longer to check as it grows, so each gets only some of the kills.
	each := min(*kills/2, 20)
	for round := range *kills / each {
		size := []string{"1Gi", "256Ki"}[round%2]
		t.Run("history-size="+size, func(t *testing.T) {
			dir, flags := t.TempDir(), []string{"--history-size", size}
			d := startDaemon(t, dir, flags...)
			_, err := d.apply(t, putNode("roomy", "", roomyCPUs))
			noError(t, err)
			var authors []*author
			for i := range 6 {
				authors = append(authors, &author{prefix: fmt.Sprint("author", i, "-"), reserves: i >= 4, acknowledged: holdings{}})
			}

			for kill := range each {
				writeUntilKilled(t, d, authors)
				if kill%3 == 0 { // and again, while it starts
					early := daemonCommand(dir, flags...)
					noError(t, early.Start())
					time.Sleep(rand.N(100 * time.Millisecond))
					_, _ = early.Process.Kill(), early.Wait()
				}
				d = startDaemon(t, dir, flags...)
				found, revision := holdingsOf(t, d)
				for _, a := range authors {
					a.check(t, found, revision)
				}
			}

			history, err := d.History().History(t.Context(), &berthv1.HistoryRequest{PageSize: 1})
			noError(t, err)
			t.Logf("revisions %d to %d are kept", history.GetOldestRevision(), history.GetRevision())
			if trimmed := history.GetOldestRevision() > 1; trimmed != (size != "1Gi") {
				t.Error("the log must be trimmed just when it is over its size")
			}
			d.kill()
			runBerth(t, 0, "check", "--data-dir", dir)
		})
	}
}

func writeUntilKilled(t *testing.T, d *daemon, authors []*author) {
	var writers sync.WaitGroup
	written := make(chan struct{})
	for _, a := range authors {
		writers.Go(func() {
			err := a.write(t, d)
			for ; err == nil; err = a.write(t, d) {
				written <- struct{}{}
			}
			if code := status.Code(err); code != codes.Unavailable && code != codes.Canceled {
				t.Error(err)
			}
		})
	}
	go func() { writers.Wait(); close(written) }()
	left := 50 + rand.N(100)
	for range written {
		if left--; left == 0 { // not in step with the commits
			writers.Go(func() { time.Sleep(rand.N(10 * time.Millisecond)); _ = d.process.Process.Kill() })
		}
	}
	d.kill()
}

// holdings are the marks of nodes by name, and the numbers of holds by reservation.
type holdings map[string]string

// author makes one write at a time, to names that only it uses.
type author struct {
	prefix   string
	reserves bool

	writes                  int
	revision                uint64 // of its last acknowledged write
	acknowledged, attempted holdings
}

// write makes or releases a reservation, or else gives a group of nodes a new mark
// and deletes one of them. There are enough groups for a sweep to take several commits.
func (a *author) write(t *testing.T, d *daemon) (err error) {
	a.writes++
	a.attempted = maps.Clone(a.acknowledged)
	var revision uint64
	switch id := fmt.Sprint(a.prefix, rand.N(8)); {
	case !a.reserves:
		var changes []*berthv1.Change
		group, mark := rand.N(20), fmt.Sprint(a.writes)
		for i := range 6 {
			name := fmt.Sprint(a.prefix, group, "-", i)
			change := putNode(name, mark, 0)
			if a.attempted[name] = mark; i == a.writes%6 {
				change.Change = &berthv1.Change_Delete{Delete: &berthv1.ObjectRef{Kind: "Node", Name: name}}
				delete(a.attempted, name)
			}
			changes = append(changes, change)
		}
		revision, err = d.apply(t, changes...)
	case a.acknowledged[id] == "":
		a.attempted[id] = fmt.Sprint(gangSize)
		revision, err = d.reserveGang(t, id)
	default:
		delete(a.attempted, id)
		var response *berthv1.ReleaseResponse
		response, err = d.Reservations().Release(t.Context(), &berthv1.ReleaseRequest{Id: id})
		revision = response.GetRevision()
	}
	if err == nil {
		a.acknowledged, a.revision = a.attempted, revision
	}
	return err
}

// check allows all of the write that was in flight, or none of it.
func (a *author) check(t *testing.T, all holdings, revision uint64) {
	t.Helper()
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(name, _ string) bool { return !strings.HasPrefix(name, a.prefix) })
	if !maps.Equal(own, a.acknowledged) && !maps.Equal(own, a.attempted) {
		t.Fatalf("the store (+) differs from what was acknowledged:\n%sand from what was attempted:\n%s", cmp.Diff(a.acknowledged, own), cmp.Diff(a.attempted, own))
	}
	if revision < a.revision {
		t.Fatalf("the store is at revision %d, and had acknowledged %d", revision, a.revision)
	}
	a.acknowledged = own
}

// holdingsOf also checks that the store is sound, and that holds take what they say.
func holdingsOf(t *testing.T, d *daemon) (_ holdings, revision uint64) {
	t.Helper()
	nodes, errNodes := d.Inventory().List(t.Context(), &berthv1.ListRequest{Kind: "Node", PageSize: 5000})
	reservations, errReservations := d.Reservations().ListReservations(t.Context(), &berthv1.ListReservationsRequest{})
	room, errRoom := d.WhatIf().Capacity(t.Context(), &berthv1.CapacityRequest{Workload: &berthv1.Workload{Manifests: gang().GetManifests()}})
	_, errCheck := d.Inventory().Check(t.Context(), &berthv1.CheckRequest{})
	noError(t, errNodes, errReservations, errRoom, errCheck)

	found := holdings{}
	for _, object := range nodes.GetObjects() {
		var node corev1.Node
		noError(t, json.Unmarshal([]byte(object.GetJson()), &node))
		found[node.Name] = node.Labels["mark"]
	}
	for _, r := range reservations.GetReservations() {
		found[r.GetId()] = fmt.Sprint(len(r.GetHolds()))
	}
	if n := len(reservations.GetReservations()); int(room.GetReplicas()) != roomyCPUs-n*gangSize {
		t.Fatalf("%d reservations leave %d of %d CPUs", n, room.GetReplicas(), roomyCPUs)
	}
	return found, nodes.GetRevision()
}
