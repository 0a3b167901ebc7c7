package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

func mirroring(t *testing.T, a *apiServer, dir string) *client {
	t.Helper()
	return overGRPC(t, startWith(t, server.Config{DataDir: dir, Cluster: a.cluster, Logger: slog.New(slog.DiscardHandler)}))
}

// await asks for the status until it is as wanted.
func (c *client) await(what string, wanted func(*berthv1.StatusResponse) bool) (status *berthv1.StatusResponse) {
	c.t.Helper()
	inventory := berthv1.NewInventoryServiceClient(dialGRPC(c.t, c.service))
	err := wait.PollUntilContextTimeout(c.t.Context(), 5*time.Millisecond, time.Minute, true, func(ctx context.Context) (_ bool, err error) {
		status, err = inventory.Status(ctx, &berthv1.StatusRequest{})
		return err == nil && wanted(status), err
	})
	if err != nil {
		c.t.Fatalf("waiting until %s: %v\n%v", what, err, status)
	}
	return status
}

func (c *client) current() *client {
	c.t.Helper()
	c.await("the mirror is current", func(s *berthv1.StatusResponse) bool { return s.Ready && !s.Mirror.State.Stale })
	return c
}

// follow returns a function that gives each revision after one as "Node/a by ada".
func (c *client) follow(after uint64) func() string {
	next := c.Watch(c.t.Context(), &berthv1.WatchRequest{AfterRevision: after})
	return func() string {
		c.t.Helper()
		response, err := next()
		must(c.t, err)
		var events []string
		for _, e := range response.Events {
			events = append(events, nameOf(e.Object)+" by "+e.Actor)
		}
		return strings.Join(events, ", ")
	}
}

func (c *client) originOf(kind, name string) berthv1.Origin {
	c.t.Helper()
	response, err := c.Get(c.t.Context(), &berthv1.GetRequest{Ref: ref(kind, name)})
	must(c.t, err)
	return response.Object.Origin
}

// livePod has been through admission.
func livePod(name string, cpus int, fields ...string) string {
	return strings.TrimSuffix(pod(name, cpus, fields...), "}") + `, "status": {"qosClass": "Burstable"}}`
}

func TestEveryKindIsMirroredInOneRevision(t *testing.T) {
	a, want := newAPIServer(t), "1:"
	for _, kind := range manifest.Kinds() {
		for _, name := range []string{"a", "b", "c"} { // more than a page
			a.put(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}}", kind.Resource().GroupVersion(), kind.Name(), name))
			want += fmt.Sprintf(" %s/%s", kind, name)
		}
	}
	c := mirroring(t, a, t.TempDir()).current()
	c.holds(want)
	equal(t, "origin", c.originOf("pod", "a"), berthv1.Origin_ORIGIN_MIRRORED)
}

func TestAMirroredPodIsNotAdmittedAgain(t *testing.T) {
	c := mirroring(t, newAPIServer(t, "{kind: PriorityClass, metadata: {name: usual}, value: 7, globalDefault: true}", pod("p", 1)), "").current()
	response, err := c.Get(t.Context(), &berthv1.GetRequest{Ref: ref("pod", "p")})
	must(t, err)
	if strings.Contains(response.Object.Json, "usual") {
		t.Errorf("the pod has gained a class: %s", response.Object.Json)
	}
}

func TestHeartbeatsMakeNoRevision(t *testing.T) {
	objects := func(n int) []string {
		return []string{
			fmt.Sprintf(`{kind: Node, metadata: {name: a, annotations: {example.com/lease: "%d"}}, status: {volumesInUse: [v%[1]d],
  conditions: [{type: Ready, status: "True", message: m%[1]d, lastHeartbeatTime: "2026-01-0%[1]dT00:00:00Z"}]}}`, n),
			fmt.Sprintf(`{kind: Deployment, metadata: {name: d, generation: %d}, status: {readyReplicas: %[1]d}}`, n),
			fmt.Sprintf(`{kind: ResourceQuota, metadata: {name: q}, status: {used: {pods: "%d"}}}`, n),
			fmt.Sprintf(`{kind: PodDisruptionBudget, metadata: {name: b}, status: {disruptionsAllowed: 1, currentHealthy: %d}}`, n),
			fmt.Sprintf(`{kind: Job, metadata: {name: j}, status: {succeeded: 1, active: %d}}`, n),
			fmt.Sprintf(`{kind: Pod, metadata: {name: p}, status: {qosClass: BestEffort, containerStatuses: [{name: app, restartCount: %d}]}}`, n),
		}
	}
	a := newAPIServer(t, objects(1)...)
	c := mirroring(t, a, t.TempDir()).current()
	next := c.follow(1)
	a.put(objects(2)...)
	c.await("the heartbeats are in", func(s *berthv1.StatusResponse) bool { return int(s.Mirror.Events) == len(objects(2)) })
	a.put(`{kind: PodDisruptionBudget, metadata: {name: b}, status: {disruptionsAllowed: 0}}`)
	equal(t, "the next revision", next(), "PodDisruptionBudget/b by unknown")
}

func TestChangesNameTheirManagers(t *testing.T) {
	entry := func(manager string, day int, fields string) string {
		return fmt.Sprintf(`{manager: %s, operation: Update, time: "2026-01-0%dT00:00:00Z", fieldsV1: %s}`, manager, day, fields)
	}
	version := func(labels, spec string, entries ...string) string {
		return fmt.Sprintf("{kind: Pod, metadata: {name: p, labels: {%s}, managedFields: [%s]}, spec: {%s}}", labels, strings.Join(entries, ", "), spec)
	}
	creator, evictor := entry("creator", 5, "{f:spec: {}}"), entry("evictor", 6, `{'k:{"type":"DisruptionTarget"}': {}}`)
	const sizer = `{manager: sizer, operation: Update, subresource: scale, fieldsV1: {f:metadata: {f:labels: {f:size: {}}}}}`
	a := newAPIServer(t, node("a", 1))
	next := mirroring(t, a, t.TempDir()).current().follow(1)
	for _, step := range []struct{ what, object, actor string }{
		{"creation", version("", "", creator), "creator"},
		{"a writer whose clock is behind", version("a: b", "", creator, entry("labeller", 4, "{f:a: {}}")), "labeller"},
		{"a second write in one second", version("a: b, c: d", "", creator, entry("labeller", 4, "{f:a: {}, f:c: {}}")), "labeller"},
		{"a first write that has no time", version("a: b, c: d, size: small", "", creator, sizer), "sizer"},
		{"a second, which leaves its entry as it was", version("a: b, c: d, size: large", "", creator, sizer), "sizer"},
		{"a removal from a field that another owns", version("size: large", "", creator, sizer), "unknown"},
		{"two new entries at once", version("a: b", "", creator, entry("one", 7, "{f:a: {}}"), entry("other", 8, "{f:c: {}}")), "unknown"},
		{"a removal, which leaves no trace", version("", "", creator), "unknown"},
		{"a binding", version("", "nodeName: a, schedulerName: ours", creator), "ours"},
	} {
		a.put(step.object)
		equal(t, step.what, next(), "Pod/p by "+step.actor)
	}
	a.remove(version("", "nodeName: a", creator, evictor))
	equal(t, "an eviction", next(), "Pod/p by evictor")
	a.remove(node("a", 1))
	equal(t, "a plain deletion", next(), "Node/a by unknown")
}

func TestReadyOnlyAfterTheFirstSync(t *testing.T) {
	a := newAPIServer(t, node("a", 1))
	a.do(func() { a.down = true })
	c := mirroring(t, a, t.TempDir())
	code, _ := fetch(t, http.MethodGet, c.service.url+"/readyz", "", "")
	equal(t, "readyz", code, http.StatusServiceUnavailable)
	for _, dial := range transports {
		err := dial(t, c.service).send(&berthv1.ScheduleRequest{Workload: workload(pod("p", 1))})
		refusedFor(t, err, codes.Unavailable, berthv1.ErrorReason_ERROR_REASON_NOT_READY, "yet to read its cluster")
	}
	health, err := healthv1.NewHealthClient(dialGRPC(t, c.service)).Watch(t.Context(), &healthv1.HealthCheckRequest{})
	must(t, err)
	for _, want := range []healthv1.HealthCheckResponse_ServingStatus{healthv1.HealthCheckResponse_NOT_SERVING, healthv1.HealthCheckResponse_SERVING} {
		response, err := health.Recv()
		must(t, err)
		equal(t, "health", response.Status, want)
		a.do(func() { a.down = false })
	}
	code, _ = fetch(t, http.MethodGet, c.service.url+"/readyz", "", "")
	equal(t, "readyz", code, http.StatusOK)
	equal(t, "outcome", outcomes(c.schedule(&berthv1.ScheduleRequest{Workload: workload(pod("p", 1))})), "a")
}

func TestAMirrorCatchesUp(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			a, dir := newAPIServer(t, node("gone", 4), node("kept", 1)), t.TempDir()
			c := mirroring(t, a, dir).current()
			c.apply(put(node("planned", 1)))
			question := &berthv1.ScheduleRequest{Workload: workload(pod("p", 4))}
			equal(t, "the mirror, in a quiet cluster", c.schedule(question).Report.Mirror, &berthv1.MirrorState{})

			a.do(func() { a.down = true })
			a.remove(node("gone", 4))
			a.put(node("new", 4))
			if restart {
				c.service.stop()
				c = mirroring(t, a, dir)
			}
			status := c.await("it is stale", func(s *berthv1.StatusResponse) bool { return s.Mirror.State.Stale })
			equal(t, "ready", status.Ready, !restart)
			answer := c.schedule(question)
			equal(t, "a stale answer", outcomes(answer), "gone")
			equal(t, "its mirror", answer.Report.Mirror, status.Mirror.State)
			redacted, err := c.Explain(t.Context(), &berthv1.ExplainRequest{Workload: question.Workload, Redact: true})
			must(t, err)
			equal(t, "a redacted answer's mirror", redacted.Report.Mirror, status.Mirror.State)

			a.do(func() { a.down = false })
			c.current().holds("3: Node/kept Node/new Node/planned")
		})
	}
}

func TestKindsThatCannotBeRead(t *testing.T) {
	a := newAPIServer(t, node("a", 4), `{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: "0"}}}`)
	a.do(func() {
		a.forbidden = map[manifest.Kind]bool{"ResourceQuota": true, "PriorityClass": true, "StorageClass": true, "MutatingAdmissionPolicy": true}
		a.versions = map[manifest.Kind]string{"MutatingAdmissionPolicy": "", "RuntimeClass": "", "DeviceClass": "v1beta1"}
	})
	c := mirroring(t, a, "").current()
	const (
		forbidden = berthv1.UnreadReason_UNREAD_REASON_FORBIDDEN
		notServed = berthv1.UnreadReason_UNREAD_REASON_NOT_SERVED
	)
	plain := &berthv1.ScheduleRequest{Workload: workload(pod("p", 1))}
	equal(t, "unread", c.schedule(plain).Report.Mirror.Unread, []*berthv1.UnreadKind{
		{Kind: "DeviceClass", Reason: berthv1.UnreadReason_UNREAD_REASON_OTHER_VERSION}, {Kind: "MutatingAdmissionPolicy", Reason: notServed},
		{Kind: "PriorityClass", Reason: forbidden}, {Kind: "ResourceQuota", Reason: forbidden},
		{Kind: "RuntimeClass", Reason: notServed}, {Kind: "StorageClass", Reason: forbidden},
	})
	for what, test := range map[string]struct{ pod, resources string }{
		"a new pod":                       {pod("p", 1), "priorityclasses resourcequotas"},
		"one refused for an unread class": {pod("p", 1, `"priorityClassName": "high"`), "priorityclasses resourcequotas"},
		"an admitted one":                 {livePod("p", 1), ""},
		"one with a claim":                {livePod("p", 1, `"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}]`), "storageclasses"},
		"one with a device":               {strings.Replace(livePod("p", 1), `"cpu"`, `"example.com/gpu"`, 1), "deviceclasses"},
	} {
		var want []string
		for resource := range strings.FieldsSeq(test.resources) {
			want = append(want, "the cluster's "+resource+", which could not be read")
		}
		equal(t, what, c.schedule(&berthv1.ScheduleRequest{Workload: workload(test.pod)}).Decisions[0].Unmodelled, want)
	}

	a.do(func() { a.forbidden, a.versions = nil, nil })
	c.await("all are read", func(s *berthv1.StatusResponse) bool { return len(s.Mirror.State.Unread) == 0 && !s.Mirror.State.Stale })
	answer := c.schedule(plain)
	equal(t, "under the quota", outcomes(answer), "REJECTED")
	equal(t, "unmodelled", answer.Decisions[0].Unmodelled, nil)
}

func TestObjectsOutliveAPermission(t *testing.T) {
	a := newAPIServer(t, node("a", 1))
	c := mirroring(t, a, "").current()
	a.do(func() { a.forbidden[manifest.Node] = true })
	status := c.await("nodes are unread", func(s *berthv1.StatusResponse) bool { return len(s.Mirror.State.Unread) > 0 })
	equal(t, "cause of staleness", status.Mirror.Cause, "nodes: forbidden")
	c.holds("1: Node/a")
	equal(t, "deleted by hand", c.apply(remove("node", "a")).Counts.Deleted, 1)
}

func TestPlannedAndMirroredObjects(t *testing.T) {
	a, dir := newAPIServer(t, node("real", 1)), t.TempDir()
	c := mirroring(t, a, dir).current()
	ask := func(view *berthv1.View) string {
		return outcomes(c.schedule(&berthv1.ScheduleRequest{View: view, Workload: workload(pod("p", 4))}))
	}
	for _, change := range []*berthv1.Change{put(node("real", 4)), remove("node", "real")} {
		_, err := c.Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put(node("other", 1)), change)})
		refused(t, err, codes.FailedPrecondition, "Node/real is mirrored", "what-if")
	}
	c.holds("1: Node/real")
	equal(t, "a view over a mirrored node", ask(&berthv1.View{Changes: changes(put(node("real", 4)))}), "real")

	stream := c.Import(t.Context())
	must(t, stream.send(&berthv1.ImportRequest{Manifest: text(node("real", 4), node("planned", 4)), SkipMirrored: true}))
	imported, err := stream.finish()
	must(t, err)
	equal(t, "warnings", imported.Report.Warnings, []string{"Node/real is passed over, as the cluster has its own"})
	equal(t, "origin", c.originOf("node", "planned"), berthv1.Origin_ORIGIN_GIVEN)
	equal(t, "with the planned node", ask(nil), "planned")
	equal(t, "without", ask(&berthv1.View{WithoutPlanned: true}), "UNSCHEDULABLE")
	equal(t, "mirrored only", ask(&berthv1.View{MirroredOnly: true}), "UNSCHEDULABLE")
	equal(t, "with a view's own", ask(&berthv1.View{WithoutPlanned: true, Changes: changes(put(node("x", 4)))}), "x")

	next := c.follow(2)
	a.put(node("planned", 4))
	next()
	equal(t, "origin", c.originOf("node", "planned"), berthv1.Origin_ORIGIN_MIRRORED)
	equal(t, "once it is real", ask(&berthv1.View{WithoutPlanned: true}), "planned")
	equal(t, "before it was", ask(&berthv1.View{WithoutPlanned: true, Revision: 2}), "UNSCHEDULABLE")

	c.service.stop()
	c = overGRPC(t, start(t, dir))
	c.apply(remove("node", "planned"), put(node("real", 4)))
	equal(t, "with no mirror, no node is planned", ask(&berthv1.View{WithoutPlanned: true}), "real")
}

func TestAMismatchCanBeReplayed(t *testing.T) {
	a := newAPIServer(t, node("small", 1), node("large", 4))
	c := mirroring(t, a, t.TempDir()).current()
	a.put(livePod("good", 2), livePod("good", 2, `"nodeName": "large"`), livePod("bad", 2), livePod("bad", 2, `"nodeName": "small"`))
	a.put(livePod("static", 1, `"nodeName": "large"`)) // no scheduler placed it
	got := c.await("both are checked", func(s *berthv1.StatusResponse) bool { return s.Agreement.Bindings.Mismatched > 0 }).Agreement
	equal(t, "bindings", got.Bindings, &berthv1.Tally{Agreed: 1, Mismatched: 1})
	equal(t, "rate", got.GetRate(), 0.5)
	m := got.Mismatches[0]
	equal(t, "the two sides", []string{m.Cluster, m.Berth}, []string{"bound to small", "it does not fit small: Insufficient cpu"})
	equal(t, "command", strings.Join(m.Command, " "), fmt.Sprintf("berth explain pod/bad -n default --revision %d --mirrored-only --node small", m.Revision))

	replay, err := c.Explain(t.Context(), &berthv1.ExplainRequest{
		View: &berthv1.View{Revision: m.Revision, MirroredOnly: true}, Node: m.Node,
		Workload: &berthv1.Workload{Objects: []*berthv1.ObjectRef{ref("pod", "bad")}},
	})
	must(t, err)
	equal(t, "replayed", replay.Nodes[len(replay.Nodes)-1].Rejections[0].Reasons, []string{"Insufficient cpu"})
}
