package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

func TestAnswersDoNotDependOnHowTheInventoryWasReached(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		records, pods := w.inventory(), w.pending(60)
		direct := w.apply(new(engine.Snapshot), records...)
		want := w.answers(direct, pods)

		// Other versions of the same objects, and more nodes, take the slots first.
		detour := w.shuffled(w.inventory())
		for i := range 70 {
			detour = append(detour, w.record(w.node(worldNodes+i)))
		}
		detour = w.shuffled(detour)
		winding := w.apply(new(engine.Snapshot), detour...)
		undo := slices.Clone(records)
		for _, record := range detour {
			if direct.Get(record.Key).Data == nil {
				undo = append(undo, manifest.Record{Key: record.Key})
			}
		}
		stepwise := winding
		for _, record := range w.shuffled(undo) {
			stepwise = w.apply(stepwise, record)
		}
		for i := range undo {
			undo[i] = direct.Get(undo[i].Key)
		}

		for name, snapshot := range map[string]*engine.Snapshot{
			"in another order":      w.apply(new(engine.Snapshot), w.shuffled(records)...),
			"a record at a time":    stepwise,
			"restored from a store": w.restore(new(engine.Snapshot), slices.Collect(direct.List("", "", manifest.Key{}))),
			"wound back":            w.restore(winding, w.shuffled(undo)),
		} {
			if diff := cmp.Diff(want, w.answers(snapshot, pods)); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
	})
}

// A batch keeps each template's plan and brings it up to date. A question about
// one pod compiles afresh, and so is its naive twin.
func TestABatchEqualsOnePodAtATime(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		snapshot, pods := w.apply(new(engine.Snapshot), w.inventory()...), w.pending(300)
		batch, outcomes := w.schedule(snapshot, pods...), map[engine.Outcome]int{}
		for i, pod := range pods {
			alone := w.schedule(snapshot, pod)[0]
			if diff := cmp.Diff(alone, batch[i]); diff != "" {
				t.Fatalf("pod %d (-alone +in the batch):\n%s", i, diff)
			}
			bound := pod.DeepCopyObject().(*corev1.Pod)
			bound.Spec.NodeName = alone.Node
			snapshot = w.apply(snapshot, manifest.Encode(bound))
			outcomes[alone.Outcome]++
		}
		if len(outcomes) != 2 || outcomes[engine.Placed] < 100 || outcomes[engine.Unschedulable] == 0 {
			t.Errorf("the outcomes are %v: the test needs many pods that fit, some that do not, and no others", outcomes)
		}
	})
}

func TestAHeldSnapshotNeverChangesItsAnswers(t *testing.T) {
	w := newWorld(t, 0)
	held, pods := w.apply(new(engine.Snapshot), w.inventory()...), w.pending(30)
	want := w.answers(held, pods)

	var readers sync.WaitGroup
	written := make(chan struct{})
	defer readers.Wait()
	defer close(written)
	for range 2 {
		readers.Go(func() {
			for last := false; !last; {
				select {
				case <-written:
					last = true
				default:
				}
				if diff := cmp.Diff(want, w.answers(held, pods)); diff != "" {
					t.Errorf("(-before +after):\n%s", diff)
					return
				}
			}
		})
	}
	latest := held
	for i, record := range w.shuffled(w.inventory()) {
		if i%3 == 0 {
			record.Data = nil
		}
		if latest = w.apply(latest, record); i%10 == 0 {
			w.apply(held, record) // a branch, as a view makes
		}
	}
}

// world makes random inventories and pods that bear on each other.
type world struct {
	*rand.Rand
	t *testing.T
}

const worldNodes = 90 // more than one word of a node set

func newWorld(t *testing.T, seed uint64) *world { return &world{rand.New(rand.NewPCG(seed, 0)), t} }

func inEachWorld(t *testing.T, test func(*testing.T, *world)) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, newWorld(t, seed)) })
	}
}

// check panics, since readers call it from goroutines where t.Fatal is not allowed.
func (w *world) check(err error) {
	if err != nil {
		panic(fmt.Sprintf("%s: %v", w.t.Name(), err))
	}
}

func (w *world) object(yaml string) manifest.Object {
	var report manifest.Report
	objects, err := engine.ReadWorkload(manifest.Source{Data: []byte("apiVersion: v1\n" + yaml)}, &report)
	w.check(err)
	for _, warning := range report.Warnings() {
		w.t.Error(warning)
	}
	return objects[0]
}

func (w *world) record(yaml string) manifest.Record { return manifest.Encode(w.object(yaml)) }

func (w *world) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// node has few variants, so that many nodes tie.
func (w *world) node(i int) string {
	return fmt.Sprintf(`kind: Node
metadata: {name: n%d, labels: {kubernetes.io/hostname: n%[1]d, %s}}
spec: {%s}
status: {allocatable: {cpu: %s, memory: 16Gi, pods: 8}, images: [%s]}`, i,
		w.pick("disk: ssd", "topology.kubernetes.io/zone: a", "topology.kubernetes.io/zone: b", "topology.kubernetes.io/zone: c, disk: ssd"),
		w.pick("", "", "", "", "", "unschedulable: true", "taints: [{key: gpu, effect: NoSchedule}]", "taints: [{key: spot, effect: PreferNoSchedule}]"),
		w.pick("4", "8"),
		w.pick("", "", `{names: ["app:1"], sizeBytes: 500000000}`, `{names: ["app:1"], sizeBytes: 900000000}`))
}

// worldSpecs are the kinds of pod. Pods of kind i have the label app=a<i>, and
// refer to their own kind as SELF.
var worldSpecs = func() []string {
	const host, zone = "topologyKey: kubernetes.io/hostname", "topologyKey: topology.kubernetes.io/zone"
	const required, preferred = "requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution"
	const self, first = "labelSelector: {matchLabels: {app: SELF}}", "labelSelector: {matchLabels: {app: a0}}"
	return []string{
		"", // spread by default, through its Service
		"topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, " + zone + ", " + self + "}]",
		"topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, " + host + ", " + first + "}, " +
			"{maxSkew: 2, whenUnsatisfiable: ScheduleAnyway, " + zone + ", " + self + "}]",
		"nodeSelector: {disk: ssd}, topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, " + host + ", " + self + "}]",
		"affinity: {podAntiAffinity: {" + required + ": [{" + host + ", " + first + "}, {" + host + ", " + self + "}]}}",
		"affinity: {podAntiAffinity: {" + required + ": [{" + zone + ", " + self + "}]}}, nodeSelector: {topology.kubernetes.io/zone: a}",
		"affinity: {podAffinity: {" + required + ": [{" + zone + ", " + self + "}]}}, tolerations: [{operator: Exists}]",
		"affinity: {podAffinity: {" + preferred + ": [{weight: 30, podAffinityTerm: {" + host + ", " + first + "}}]}, " +
			"podAntiAffinity: {" + preferred + ": [{weight: 50, podAffinityTerm: {" + zone + ", " + self + "}}]}}",
		"affinity: {nodeAffinity: {" + preferred + ": [{weight: 5, preference: {matchExpressions: [{key: disk, operator: Exists}]}}]}}",
	}
}()

func (w *world) pod(name string, kind int) *corev1.Pod {
	app := fmt.Sprint("a", kind)
	container := []string{
		"resources: {requests: {cpu: 500m, memory: 1Gi}}",
		"",
		"resources: {requests: {cpu: 2}}, ports: [{containerPort: 80, hostPort: 80}]",
	}[kind%3]
	return w.object(fmt.Sprintf("kind: Pod\nmetadata: {name: %s, labels: {app: %s}}\nspec: {containers: [{name: app, image: \"app:1\", %s}], %s}",
		name, app, container, strings.ReplaceAll(worldSpecs[kind], "SELF", app))).(*corev1.Pod)
}

// inventory has the same keys each time. Some pods are on nodes that it lacks.
func (w *world) inventory() []manifest.Record {
	records := []manifest.Record{w.record("kind: Service\nmetadata: {name: a0}\nspec: {selector: {app: a0}}")}
	for i := range worldNodes {
		records = append(records, w.record(w.node(i)))
	}
	for i := range 25 {
		pod := w.pod(fmt.Sprint("running-", i), w.IntN(len(worldSpecs)))
		pod.Spec.NodeName = fmt.Sprint("n", w.IntN(worldNodes+10))
		records = append(records, manifest.Encode(pod))
	}
	return records
}

// pending returns short runs of replicas, interleaved.
func (w *world) pending(count int) (pods []manifest.Object) {
	for kind := 0; len(pods) < count; {
		if w.IntN(3) > 0 {
			kind = w.IntN(len(worldSpecs))
		}
		pods = append(pods, w.pod(fmt.Sprint("pending-", len(pods)), kind))
	}
	return pods
}

func (w *world) shuffled(records []manifest.Record) []manifest.Record {
	records = slices.Clone(records)
	w.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	return records
}

func (w *world) apply(s *engine.Snapshot, records ...manifest.Record) *engine.Snapshot {
	next, _, err := s.Apply(records)
	w.check(err)
	return next
}

func (w *world) restore(s *engine.Snapshot, records []manifest.Record) *engine.Snapshot {
	next, err := s.Restore(records)
	w.check(err)
	return next
}

func (w *world) question(pods []manifest.Object) (q engine.Question) {
	for _, pod := range pods {
		q.Objects = append(q.Objects, pod.DeepCopyObject().(manifest.Object)) // the question takes it over
	}
	return q
}

func (w *world) schedule(s *engine.Snapshot, pods ...manifest.Object) []engine.Decision {
	answer, err := s.Schedule(w.t.Context(), w.question(pods))
	w.check(err)
	return answer.Decisions
}

// answers is the decisions for a batch, and the explanation of one of them.
func (w *world) answers(s *engine.Snapshot, pods []manifest.Object) []any {
	q := w.question(pods)
	q.Detail.Fixes = true
	e, err := s.Explain(w.t.Context(), q)
	w.check(err)
	return []any{w.schedule(s, pods...), e.Remarks, e.Decision, e.Account, e.Fixes, e.MoreNodes}
}
