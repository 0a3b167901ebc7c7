package server_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Every name outside the namespace shop has this in it.
const planted = "zebra"

func podIn(namespace, name string, cpus int, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, labels: {app: %[1]s}},
  spec: {%[4]s containers: [{name: app, image: app, resources: {requests: {cpu: %[3]d}}}]}}`, namespace, name, cpus, spec)
}

func avoiding(app string) string {
	return fmt.Sprintf(`affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
  [{topologyKey: name, namespaceSelector: {}, labelSelector: {matchExpressions: [%s]}}]}},`, app)
}

func claimIn(namespace, name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s},
  spec: {%s accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, namespace, name, spec)
}

func on(node string) string { return "nodeSelector: {name: " + node + "}," }

const disk = "volumes: [{name: v, awsElasticBlockStore: {volumeID: shared}}],"

func withPort(pod string) string {
	return strings.Replace(pod, "image: app,", "image: app, ports: [{containerPort: 80, hostPort: 80}],", 1)
}

// startShared has a node for each way in which another namespace can be in a pod's way.
func startShared(t *testing.T) *client {
	c := overGRPC(t, startGuarded(t))
	_, err := c.Apply(as(t, "admin"), &berthv1.ApplyRequest{Changes: changes(put(
		node("full", 2), node("repels", 2), node("held", 2), node("promised", 2), node("leaving", 2), node("free", 8),
		`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}`,
		podIn("zebra", "zebra-big", 2, "nodeName: full,"),
		podIn("zebra", "zebra-shy", 0, "nodeName: repels,"+avoiding("{key: app, operator: In, values: [shop]}")),
		strings.Replace(podIn("zebra", "zebra-next", 2, ""), "spec:", "status: {nominatedNodeName: promised}, spec:", 1),
		strings.Replace(podIn("zebra", "zebra-old", 2, "nodeName: leaving,"), "labels:", `deletionTimestamp: "2026-01-01T00:00:00Z", labels:`, 1),
		withPort(podIn("zebra", "zebra-host", 0, "nodeName: free,"+disk)),
		`{apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: zebra-system, name: zebra-agent}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: app}]}}}}`,
		claimIn("zebra", "data", "storageClassName: zebra-class,"),
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: old}, status: {phase: Released}, spec: {capacity: {storage: 1Gi},
  accessModes: [ReadWriteOnce], hostPath: {path: /zebra}, claimRef: {namespace: zebra-gone, name: zebra-claim}}}`,
		claimIn("shop", "again", "volumeName: old,"),
		podIn("shop", "waits", 1, on("full")+"priorityClassName: high,"),
	))})
	must(t, err)
	_, err = c.Schedule(as(t, "admin"), &berthv1.ScheduleRequest{
		Workload: workload(podIn("zebra", "zebra-soon", 2, on("held"))), Reserve: &berthv1.Reserve{Id: "zebra-launch"},
	})
	must(t, err)
	return c
}

func TestAnswersNameNothingOfAnotherNamespace(t *testing.T) {
	c := startShared(t)
	conn := dialGRPC(t, c.service)
	uses := func(claim string) string {
		return "volumes: [{name: v, persistentVolumeClaim: {claimName: " + claim + "}}],"
	}
	own := func(spec string) string { return podIn("shop", "p", 1, spec) }
	everything, err := c.List(as(t, "admin"), &berthv1.ListRequest{})
	must(t, err)
	askAll := func(t *testing.T, view *berthv1.View) {
		for _, secret := range []struct{ name, pod string }{
			{"zebra-agent", own(on("full"))}, // on the node that a fix adds
			{"zebra-big", own(on("full") + "priorityClassName: high,")},
			{"zebra-big", own(on("full") + avoiding("{key: app, operator: Exists}"))},
			{"zebra-shy", own(on("repels"))},
			{"zebra-launch", own(on("held"))},
			{"zebra-next", own(on("promised"))},
			{"zebra-old", own(on("leaving") + avoiding("{key: app, operator: Exists}"))},
			{"zebra-host", withPort(own(on("free")))},
			{"zebra-host", own(on("free") + disk)},
			{"namespace zebra", own(uses("data"))},
			{"zebra-claim", own(uses("again"))},
		} {
			work := workload(secret.pod)
			ask := func(ctx context.Context) (all string) {
				add := func(response proto.Message, err error) {
					must(t, err)
					all += fmt.Sprintln(response)
				}
				add(c.Schedule(ctx, &berthv1.ScheduleRequest{View: view, Workload: work}))
				add(c.Explain(ctx, &berthv1.ExplainRequest{View: view, Workload: work, AllNodes: true}))
				add(berthv1.NewWhatIfServiceClient(conn).Capacity(ctx, &berthv1.CapacityRequest{View: view, Workload: work}))
				add(berthv1.NewPlacementServiceClient(conn).Assess(ctx, &berthv1.AssessRequest{
					View: view, Pod: work.Manifests[0], CandidateNodes: []string{"full", "held"},
				}))
				return all
			}
			if all := ask(as(t, "asker")); !strings.Contains(all, secret.name) {
				t.Errorf("there is no %s to hide:\n%s", secret.name, all)
			}
			if all := ask(as(t, "developer")); strings.Contains(all, planted) || !strings.Contains(all, "shop/p") {
				t.Errorf("of %s, the developer sees:\n%s", secret.name, all)
			}
		}
	}
	t.Run("now", func(t *testing.T) { askAll(t, nil) })
	pending, err := c.Explain(as(t, "developer"), &berthv1.ExplainRequest{Pending: &berthv1.PendingPods{Namespace: "shop"}})
	must(t, err)
	if all := pending.String(); strings.Contains(all, planted) || !strings.Contains(all, "evict (hidden)") {
		t.Errorf("of pending pods, the developer sees:\n%s", all)
	}

	// What is hidden goes by the revision that is asked, and not by the latest.
	_, err = berthv1.NewReservationServiceClient(conn).Release(as(t, "admin"), &berthv1.ReleaseRequest{Id: "zebra-launch"})
	must(t, err)
	var gone []*berthv1.Change
	for _, object := range everything.Objects {
		gone = append(gone, &berthv1.Change{Change: &berthv1.Change_Delete{Delete: object.Ref}})
	}
	_, err = c.Apply(as(t, "admin"), &berthv1.ApplyRequest{Changes: gone})
	must(t, err)
	t.Run("in the past", func(t *testing.T) { askAll(t, &berthv1.View{Revision: everything.Revision}) })
}

func TestWhatReachesBeyondANamespaceIsRefused(t *testing.T) {
	c := startShared(t)
	own := podIn("shop", "p", 1, "")
	stored := func(name string) *berthv1.Workload {
		return &berthv1.Workload{Objects: []*berthv1.ObjectRef{{Kind: "pod", Namespace: "zebra", Name: name}}}
	}
	for mention, request := range map[string]*berthv1.ExplainRequest{
		"namespace zebra":     {Workload: stored("zebra-big")},
		"in namespace zebra":  {Workload: stored("missing")},
		"namespace other":     {Workload: workload(own, claimIn("other", "c", ""))},
		"namespace default":   {Workload: workload(pod("p", 1))},
		"namespace elsewhere": {Pending: &berthv1.PendingPods{Namespace: "elsewhere"}},
		"no one namespace":    {Pending: &berthv1.PendingPods{}},
		"Node/mine":           {Workload: workload(node("mine", 1), own)},
		"view with changes":   {Workload: workload(own), View: &berthv1.View{Changes: changes(remove("node", "full"))}},
		"redaction":           {Workload: workload(own), Redact: true},
	} {
		_, err := c.Explain(as(t, "developer"), request)
		refused(t, err, codes.PermissionDenied, mention)
	}
}

func TestAReservationBelongsToItsPodsNamespaces(t *testing.T) {
	c := startShared(t)
	conn := dialGRPC(t, c.service)
	reservations, pipeline := berthv1.NewReservationServiceClient(conn), as(t, "pipeline")
	request := func(id string, objects ...string) *berthv1.ScheduleRequest {
		return &berthv1.ScheduleRequest{Workload: workload(objects...), Reserve: &berthv1.Reserve{Id: id}}
	}
	// A template's namespace counts for nothing, as in Kubernetes.
	own := `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {namespace: zebra, labels: {a: b}}, spec: {containers: [{name: app, image: app}]}}}}`
	mixed := request("mixed", podIn("shop", "q", 1, on("free")), podIn("zebra", "zebra-too", 1, on("free")))
	_, err := c.Schedule(as(t, "admin"), mixed)
	must(t, err)
	_, err = c.Schedule(as(t, "admin"), request("zebra-mixed", podIn("shop", "r", 1, on("free")), podIn("zebra", "zebra-three", 1, on("free"))))
	must(t, err)
	_, err = c.Schedule(pipeline, request("ours", own))
	must(t, err)

	denied := func(_ any, err error) {
		t.Helper()
		if refused(t, err, codes.PermissionDenied); strings.Contains(fmt.Sprint(err), planted) {
			t.Errorf("%v names another namespace", err)
		}
	}
	denied(c.Schedule(as(t, "developer"), request("theirs", own)))
	denied(c.Schedule(as(t, "asker"), request("theirs", own)))
	denied(c.Schedule(pipeline, &berthv1.ScheduleRequest{Workload: workload(own), Reserve: &berthv1.Reserve{}, Admitted: true}))
	// The pod "waits" is pending, so that this would pass over its quota as well.
	denied(c.Schedule(pipeline, request("theirs", strings.Replace(podIn("shop", "waits", 8, ""), "spec:", "status: {qosClass: Burstable}, spec:", 1))))
	denied(reservations.ListReservations(pipeline, &berthv1.ListReservationsRequest{Ids: []string{"mixed"}, Namespace: "guess"}))
	denied(reservations.Renew(pipeline, &berthv1.RenewRequest{Id: "mixed"}))
	denied(reservations.Release(pipeline, &berthv1.ReleaseRequest{Id: "mixed"}))
	denied(reservations.ListReservations(pipeline, &berthv1.ListReservationsRequest{Ids: []string{"mixed"}}))
	_, err = c.Schedule(pipeline, mixed)
	refused(t, err, codes.PermissionDenied)
	_, err = c.Schedule(pipeline, request("mixed", own))
	refused(t, err, codes.AlreadyExists)

	// Others' reservations come before and after its own, and no page token tells of them.
	listed, err := reservations.ListReservations(pipeline, &berthv1.ListReservationsRequest{Namespace: "shop", PageSize: 1})
	must(t, err)
	equal(t, "next page", listed.NextPageToken, "")
	equal(t, "reservations", len(listed.Reservations), 1)
	equal(t, "hold", listed.Reservations[0].Holds[0].Pod, "shop/web-0")
	_, err = reservations.Renew(pipeline, &berthv1.RenewRequest{Id: "ours"})
	must(t, err)
	var released *berthv1.ReleaseResponse
	for _, want := range []bool{true, false} {
		released, err = reservations.Release(pipeline, &berthv1.ReleaseRequest{Id: "ours"})
		must(t, err)
		equal(t, "released", released.Released, want)
	}
	last, err := berthv1.NewHistoryServiceClient(conn).History(as(t, "reader"), &berthv1.HistoryRequest{Actor: "system:serviceaccount:shop:pipeline", PageSize: 1})
	must(t, err)
	if len(last.Commits) != 1 || last.Commits[0].Revision != released.Revision {
		t.Errorf("the release at revision %d is not the pipeline's last commit: %v", released.Revision, last)
	}
}

// BenchmarkGuardedSchedule shows what the check adds to a call.
func BenchmarkGuardedSchedule(b *testing.B) {
	for _, token := range []string{"", "asker", "developer"} {
		b.Run("as="+token, func(b *testing.B) {
			s := start(b, "")
			if token != "" {
				s = startGuarded(b)
			}
			conn, ctx := dialGRPC(b, s), as(b, token)
			_, err := berthv1.NewInventoryServiceClient(conn).Apply(as(b, "admin"), &berthv1.ApplyRequest{Changes: changes(put(node("a", 8)))})
			must(b, err)
			request := &berthv1.ScheduleRequest{Workload: workload(podIn("shop", "p", 1, ""))}
			for b.Loop() {
				_, err := berthv1.NewPlacementServiceClient(conn).Schedule(ctx, request)
				must(b, err)
			}
		})
	}
}
