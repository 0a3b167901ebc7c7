package server_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
	"github.com/berthproject/berth/store"
)

func TestARestartGivesTheSameRevisionAndAnswers(t *testing.T) {
	dir := t.TempDir()
	c := overGRPC(t, start(t, dir))
	for i := 9; i >= 0; i-- { // equal nodes, which tie, and not in the order of the store
		name := fmt.Sprint("n", i)
		c.apply(put(node(name, 4), pod("on-"+name, i%2, fmt.Sprintf(`"nodeName": %q`, name))))
	}
	c.apply(remove("Node", "n4"), remove("Pod", "on-n7"))
	replicas := workload(pod("p", 1))
	replicas.Replicas = new(int32(40))
	answers := func(c *client) (all []any) {
		for _, revision := range []uint64{0, 5} {
			all = append(all,
				c.list(&berthv1.ListRequest{Revision: revision}),
				c.schedule(&berthv1.ScheduleRequest{Workload: replicas, View: &berthv1.View{Revision: revision}}))
		}
		return all
	}
	before := answers(c)
	c.service.stop()

	c = overGRPC(t, start(t, dir))
	equal(t, "answers", answers(c), before)
	equal(t, "the next revision", c.apply(remove("Node", "n0")).Revision, 12)
}

func TestASecondServerOnAFolderIsRefused(t *testing.T) {
	dir := t.TempDir()
	start(t, dir)
	if _, err := server.Open(server.Config{DataDir: dir}); !errors.Is(err, store.ErrLocked) {
		t.Errorf("got %v, want ErrLocked", err)
	}
}

// The fixture stands for the files that users have, so it is never written again:
// a new format gets a new fixture beside it.
const fixture = "../store/testdata/format1.db.gz"

var writeFixture = flag.Bool("write-fixture", false, "create the store's fixture, if there is none")

func createFixture(t *testing.T) {
	objects, err := os.ReadFile("../store/testdata/format1.yaml")
	must(t, err)
	dir := t.TempDir()
	c := overGRPC(t, start(t, dir))
	c.apply(put(node("a", 2), node("b", 1)))
	c.apply(put(string(objects)))
	c.apply(put(node("a", 3)), remove("Node", "b"))
	c.apply(put(node("b", 8)))
	c.service.stop()

	data, err := os.ReadFile(filepath.Join(dir, "berth.db"))
	must(t, err)
	file, err := os.OpenFile(fixture, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	must(t, err)
	packed := gzip.NewWriter(file)
	_, err = packed.Write(data)
	must(t, errors.Join(err, packed.Close(), file.Close()))
}

func TestAFileOfFormat1Opens(t *testing.T) {
	if *writeFixture {
		createFixture(t)
	}
	packed, err := os.ReadFile(fixture)
	must(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	data, err := io.ReadAll(unpacked)
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "berth.db"), data, 0o600))
	c := overGRPC(t, start(t, dir))

	c.holds("4: Deployment/web Namespace/shop Node/a Node/b PersistentVolumeClaim/data Pod/db PriorityClass/high Service/web StorageClass/fast")
	watch := c.watch(0)
	for i, want := range []struct {
		events string
		room   int // for pods of one CPU; from revision 2 on, db takes one of a's
	}{
		{"1: ada put Node/a, ada put Node/b", 3},
		{"2: ada put Deployment/web, ada put Namespace/shop, ada put PersistentVolumeClaim/data, ada put Pod/db, " +
			"ada put PriorityClass/high, ada put Service/web, ada put StorageClass/fast", 2},
		{"3: ada put Node/a, ada delete Node/b", 2},
		{"4: ada put Node/b", 10},
	} {
		equal(t, "history", watch.next(t), want.events)
		replicas := workload(pod("p", 1))
		replicas.Replicas = new(int32(20))
		answer := c.schedule(&berthv1.ScheduleRequest{Workload: replicas, View: &berthv1.View{Revision: uint64(i + 1)}})
		equal(t, "room", 20-strings.Count(outcomes(answer), "UNSCHEDULABLE"), want.room)
	}
	web := &berthv1.Workload{Objects: []*berthv1.ObjectRef{{Kind: "Deployment", Namespace: "shop", Name: "web"}}}
	equal(t, "the stored Deployment", outcomes(c.schedule(&berthv1.ScheduleRequest{Workload: web})), "b b")
	equal(t, "the next revision", c.apply(remove("Node", "a")).Revision, 5)
}
