package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// settled returns a mirror that has listed an empty cluster, which it never contacts.
func settled(t *testing.T, commit Commit) *Mirror {
	t.Helper()
	file := filepath.Join(t.TempDir(), "config")
	const config = `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "http://127.0.0.1:0"}}]}`
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	m, err := New(Target{Kubeconfig: file}, commit, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range manifest.Kinds() {
		m.listed(kind, nil)
		m.watched(kind, nil)
	}
	return m
}

func nodeRecord(name string, version int) manifest.Record {
	return manifest.Mirror(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"v": fmt.Sprint(version)}}})
}

// Events, and lists that follow unseen changes, arrive before and during commits,
// many of which fail part of the way. Each that succeeds must leave the cluster as it was when it began.
func TestFailedCommitsLoseNothing(t *testing.T) {
	errFull := errors.New("the disk is full")
	for seed := range uint64(20) {
		var (
			m         *Mirror
			dice      = rand.New(rand.NewPCG(seed, 0))
			cluster   = map[string]manifest.Record{}
			inventory = new(engine.Snapshot)
		)
		churn := func() {
			for range dice.IntN(4) {
				record := nodeRecord(fmt.Sprint("n", dice.IntN(5)), dice.IntN(3))
				if cluster[record.Key.Name] = record; dice.IntN(3) == 0 {
					delete(cluster, record.Key.Name)
					record.Data = nil
				}
				if dice.IntN(5) > 0 {
					m.changed(record.Key, change{data: record.Data, actor: []string{"", "a", "b"}[dice.IntN(3)]}, nil)
					continue
				}
				var all []manifest.Record
				for _, record := range cluster {
					all = append(all, record)
				}
				m.listed(manifest.Node, all)
				m.watched(manifest.Node, nil)
			}
		}
		m = settled(t, func(_ context.Context, b *Batch) (err error) {
			defer churn()
			for _, step := range b.Steps(inventory) {
				if dice.IntN(3) == 0 {
					return errFull
				}
				if inventory, _, err = inventory.Apply(step.Records(inventory)); err != nil {
					t.Fatal(err)
				}
			}
			have := map[string]manifest.Record{}
			for record := range inventory.List("", "", manifest.Key{}) {
				have[record.Key.Name] = record
			}
			if diff := cmp.Diff(cluster, have); diff != "" {
				t.Fatalf("seed %d (-cluster +inventory):\n%s", seed, diff)
			}
			return nil
		})
		for range 50 {
			churn()
			if failed := m.flush(t.Context()) != nil; failed != errors.Is(m.State().Cause, errFull) {
				t.Fatalf("seed %d: failed is %v, and the cause of staleness %v", seed, failed, m.State().Cause)
			}
		}
	}
}

func TestASlowCommitMakesTheMirrorStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			m      *Mirror
			takes  time.Duration
			during error
		)
		m = settled(t, func(context.Context, *Batch) error {
			time.Sleep(takes)
			during = m.State().Cause
			return nil
		})
		for _, step := range []struct {
			takes time.Duration
			want  error
		}{{0, errFirstSync}, {patience / 2, nil}, {2 * patience, errSlowStore}} {
			takes = step.takes
			if err := m.flush(t.Context()); err != nil || !errors.Is(during, step.want) || m.State().Cause != nil {
				t.Errorf("a commit of %v gave %v, and was stale by %v and then %v", takes, err, during, m.State().Cause)
			}
		}
	})
}

func TestEachActorOfAnObjectGetsARevision(t *testing.T) {
	type write struct {
		version int
		actor   string
	}
	var crowd []write
	for i := range 2 * maxVersions {
		crowd = append(crowd, write{i + 1, fmt.Sprint("client-", i)})
	}
	var first []string
	for _, w := range crowd[:maxVersions-1] {
		first = append(first, w.actor)
	}
	for name, c := range map[string]struct {
		writes []write // over version 0
		want   []string
	}{
		"a controller reacts":  {[]write{{1, "kubectl"}, {2, "controller"}}, []string{"kubectl", "controller"}},
		"one writes twice":     {[]write{{1, "kubectl"}, {2, "kubectl"}}, []string{"kubectl"}},
		"a heartbeat after":    {[]write{{1, "kubectl"}, {1, "kubelet"}}, []string{"kubectl"}},
		"a heartbeat before":   {[]write{{0, "kubelet"}, {1, "kubectl"}}, []string{"kubectl"}},
		"a change is undone":   {[]write{{1, "kubectl"}, {0, "operator"}}, []string{"kubectl", "operator"}},
		"one leaves no name":   {[]write{{1, ""}, {2, ""}, {3, "kubectl"}}, []string{unknownActor, "kubectl"}},
		"more than can be had": {crowd, append(first, unknownActor)},
	} {
		b, key := newBatch(), nodeRecord("a", 0).Key
		inventory, _, err := new(engine.Snapshot).Apply([]manifest.Record{nodeRecord("a", 0)})
		for _, w := range c.writes {
			b.put(key, change{data: nodeRecord("a", w.version).Data, actor: w.actor})
		}
		var got []string
		for _, step := range b.Steps(inventory) {
			if got = append(got, step.Actor(key)); err == nil {
				inventory, _, err = inventory.Apply(step.Records(inventory))
			}
		}
		last := nodeRecord("a", c.writes[len(c.writes)-1].version)
		if diff := cmp.Diff(c.want, got) + cmp.Diff(last, inventory.Get(key)); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestAVerdictIsSeenOnce(t *testing.T) {
	w := waiting{}
	for i, step := range []struct {
		node, message string
		want          *Verdict
	}{
		{"", "", nil},
		{"", "0/1 nodes", &Verdict{Message: "0/1 nodes"}},
		{"", "0/1 nodes", nil},
		{"", "0/2 nodes", &Verdict{Message: "0/2 nodes"}},
		{"a", "", &Verdict{Node: "a"}},
		{"a", "", nil},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: step.node}}
		if step.message != "" {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: step.message}}
		}
		if diff := cmp.Diff(step.want, w.changed(pod)); diff != "" {
			t.Errorf("version %d (-want +got):\n%s", i, diff)
		}
	}
}
