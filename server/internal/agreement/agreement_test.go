package agreement

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/mirror"
)

// history feeds a checker, as a mirror would.
type history struct {
	*testing.T
	checker *Checker
	latest  Revision
	stale   bool
}

func (h *history) record(format string, args ...any) manifest.Record {
	records, err := manifest.Read(manifest.Source{Data: fmt.Appendf(nil, format, args...)}, new(manifest.Report),
		func(o manifest.Object) (manifest.Record, error) { return manifest.Mirror(o), nil })
	if err != nil {
		h.Fatal(err)
	}
	return records[0]
}

func (h *history) node(name string, cpus int) manifest.Record {
	return h.record(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {host: %[1]s}}, status: {allocatable: {cpu: %d, memory: 1Gi, pods: 9}}}`, name, cpus)
}

func (h *history) pod(name string, cpus int, node, spec string) manifest.Record {
	return h.record(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %[1]s}}, status: {qosClass: Burstable},
  spec: {nodeName: %q, containers: [{name: a, resources: {requests: {cpu: %d}}}], %s}}`, name, node, cpus, spec)
}

// verdict is a binding or, with no node, a refusal.
func (h *history) verdict(name string, cpus int, node, spec string) mirror.Verdict {
	return mirror.Verdict{Pod: h.pod(name, cpus, node, spec), Node: node}
}

func from(origin manifest.Origin, record manifest.Record) manifest.Record {
	record.Origin = origin
	return record
}

// commit makes a revision of records and verdicts, some time after the last.
func (h *history) commit(after time.Duration, changes ...any) {
	time.Sleep(after)
	step := Step{Before: h.latest, Stale: h.stale}
	var records []manifest.Record
	for _, change := range changes {
		if v, ok := change.(mirror.Verdict); ok {
			step.Verdicts, change = append(step.Verdicts, v), v.Pod
		}
		records = append(records, change.(manifest.Record))
	}
	snapshot, err := h.latest.Snapshot.Restore(records)
	if err != nil {
		h.Fatal(err)
	}
	h.latest = Revision{h.latest.Number + 1, snapshot}
	step.After = h.latest
	h.checker.Add(step)
}

func TestVerdicts(t *testing.T) {
	const (
		soon, later = nearby / 2, 2 * nearby
		besideP     = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: host, labelSelector: {matchLabels: {app: p}}}]}}"
	)
	skipped := func(cause Skip) Tally { return Tally{Skipped: map[Skip]uint64{cause: 1}} }
	for name, test := range map[string]struct {
		run  func(*history) // after revision 1, which has a node "big" of 4 cpu and "small" of 2
		want Tally
	}{
		"the best node": {
			func(h *history) { h.commit(later, h.verdict("p", 1, "big", "")) },
			Tally{Bindings: Counts{Agreed: 1}, TopScored: 1},
		},
		"another that fits": {
			func(h *history) { h.commit(later, h.verdict("p", 2, "small", "")) },
			Tally{Bindings: Counts{Agreed: 1}},
		},
		"a binding sees those ahead of it in its commit": {
			func(h *history) {
				h.commit(later, h.verdict("p", 3, "big", ""), h.verdict("q", 1, "big", besideP), h.verdict("r", 3, "", ""))
			},
			Tally{Bindings: Counts{Agreed: 2}, Unschedulable: Counts{Agreed: 1}, TopScored: 2},
		},
		"a pod that preempts was unschedulable": {
			func(h *history) {
				h.commit(later, h.pod("low", 4, "big", ""))
				h.commit(later, h.verdict("p", 3, "", "priority: 9"))
			},
			Tally{Unschedulable: Counts{Agreed: 1}},
		},
		"a mismatch is replayed before the verdict": {
			func(h *history) {
				h.commit(later, h.pod("p", 3, "", ""))
				h.commit(later, h.verdict("p", 3, "small", ""))
				h.commit(later, h.node("small", 3))
			},
			Tally{Bindings: Counts{Mismatched: 1}, Mismatches: []Mismatch{{Revision: 2, Berth: "it does not fit small: Insufficient cpu"}}},
		},
		"or with it, if the pod is as new": {
			func(h *history) { h.commit(later, h.verdict("p", 3, "", "")) },
			Tally{Unschedulable: Counts{Mismatched: 1}, Mismatches: []Mismatch{{Revision: 2, Berth: "it fits 1 of 2 nodes, big best"}}},
		},
		"the scheduler had not heard that the node shrank": {
			func(h *history) {
				h.commit(later, h.node("big", 1))
				h.commit(soon, h.verdict("p", 3, "big", ""))
			},
			skipped(Raced),
		},
		"Berth had not heard of the node": {
			func(h *history) {
				h.commit(later, h.verdict("p", 3, "new", ""))
				h.commit(soon, h.node("new", 4))
			},
			skipped(Raced),
		},
		"the room went to a pod whose binding came later": {
			func(h *history) {
				h.commit(later, h.verdict("p", 3, "", ""))
				h.commit(soon, h.pod("q", 3, "big", ""))
			},
			skipped(Raced),
		},
		"planned nodes and holds are not the cluster's": {
			func(h *history) {
				h.commit(later, from(manifest.Given, h.node("planned", 9)), from(manifest.Held, h.pod("hold", 4, "big", "")))
				h.commit(later, h.verdict("p", 4, "big", ""), h.verdict("q", 9, "", ""))
			},
			Tally{Bindings: Counts{Agreed: 1}, Unschedulable: Counts{Agreed: 1}, TopScored: 1},
		},
		"the extender kept it off a hold": {
			func(h *history) {
				h.commit(later, from(manifest.Held, h.pod("hold", 4, "big", "")))
				h.commit(later, h.verdict("p", 4, "", ""))
			},
			skipped(Held),
		},
		"another scheduler": {
			func(h *history) { h.commit(later, h.verdict("p", 1, "big", "schedulerName: other")) },
			skipped(Unmodelled),
		},
		"what cannot be judged does not count when it agrees, either": {
			func(h *history) {
				h.commit(later, h.verdict("p", 1, "big", "schedulingGroup: {podGroupName: team}"))
			},
			skipped(Unmodelled),
		},
		"an extender explains no binding, but might explain any refusal": {
			func(h *history) {
				var err error
				h.checker.schedulers, err = engine.ReadSchedulerConfig(manifest.Source{Data: []byte(
					`{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, extenders: [{urlPrefix: u, filterVerb: filter}]}`)})
				if err != nil {
					h.Fatal(err)
				}
				h.commit(later, h.verdict("p", 1, "big", ""), h.verdict("q", 3, "small", ""), h.verdict("r", 9, "", ""))
			},
			Tally{
				Bindings: Counts{Agreed: 1, Mismatched: 1}, TopScored: 1, Skipped: map[Skip]uint64{Unmodelled: 1},
				Mismatches: []Mismatch{{Revision: 2, Berth: "it does not fit small: Insufficient cpu"}},
			},
		},
		"a stale mirror": {
			func(h *history) {
				h.stale = true
				h.commit(later, h.verdict("p", 9, "big", ""))
			},
			skipped(Stale),
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHistory(t)
				go h.checker.Run(t.Context())
				test.run(h)
				time.Sleep(maxDelay)
				if diff := cmp.Diff(test.want, h.checker.Tally(), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Mismatch{}, "Verdict", "Time")); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		})
	}
}

func newHistory(t *testing.T) *history {
	h := &history{T: t, checker: New(nil), latest: Revision{Snapshot: new(engine.Snapshot)}}
	h.commit(0, h.node("big", 4), h.node("small", 2))
	return h
}

func TestACheckerThatFallsBehindSkipsAndForgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const commits = 2 * maxMismatches
		h := newHistory(t)
		refuse := func() {
			for i := range commits {
				h.commit(maxDelay+nearby+1, h.verdict(fmt.Sprint("p", i), 1, "", ""))
			}
		}
		refuse()
		if skipped := h.checker.Tally().Skipped[Load]; skipped != commits-1 || len(h.checker.recent) != 1 {
			t.Errorf("%d verdicts are skipped and %d steps kept", skipped, len(h.checker.recent))
		}
		go h.checker.Run(t.Context())
		refuse()
		time.Sleep(maxDelay)
		tally := h.checker.Tally()
		if tally.Unschedulable.Mismatched != commits+1 || len(tally.Mismatches) != maxMismatches || tally.Mismatches[0].Pod.Key.Name != fmt.Sprint("p", commits-1) {
			t.Errorf("got %+v, with %d mismatches kept", tally.Unschedulable, len(tally.Mismatches))
		}
	})
}
