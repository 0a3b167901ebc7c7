package server_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestPastRevisions(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 1)))
		c.apply(put(node("a", 2), node("b", 1)))
		c.apply(remove("Node", "a"))
		c.apply(put(node("a", 4)))
		for asked, want := range map[uint64]struct {
			cpus            int64 // of a; 0 if it is absent
			list, placement string
		}{
			1: {1, "1: Node/a", "UNSCHEDULABLE"},
			2: {2, "2: Node/a Node/b", "a"},
			3: {0, "3: Node/b", "UNSCHEDULABLE"},
			4: {4, "4: Node/a Node/b", "a"},
			0: {4, "4: Node/a Node/b", "a"},
		} {
			listed := c.list(&berthv1.ListRequest{Revision: asked})
			equal(t, "list", summary(listed), want.list)
			answer := c.schedule(&berthv1.ScheduleRequest{View: &berthv1.View{Revision: asked}, Workload: workload(pod("p", 2))})
			equal(t, "placement", outcomes(answer), want.placement)
			equal(t, "its revision", answer.Revision, listed.Revision)

			got, err := c.Get(t.Context(), &berthv1.GetRequest{Ref: ref("nodes", "a"), Revision: asked})
			if want.cpus == 0 {
				refused(t, err, codes.NotFound)
				continue
			}
			must(t, err)
			var a corev1.Node
			must(t, json.Unmarshal([]byte(got.Object.Json), &a))
			equal(t, "CPUs", a.Status.Allocatable.Cpu().Value(), want.cpus)
			equal(t, "their revision", got.Revision, listed.Revision)
		}
	})
}

func TestPagesComeFromOneRevision(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 1), node("b", 1), node("c", 1), pod("p", 1), pod("q", 1), pod("r", 1)))
		request := &berthv1.ListRequest{PageSize: 2}
		for i, want := range []string{"1: Node/a Node/b", "1: Node/c Pod/p", "1: Pod/q Pod/r"} {
			page := c.list(request)
			equal(t, "page", summary(page), want)
			request.PageToken = page.NextPageToken
			c.apply(remove("Node", "c"), remove("Pod", "r"), put(pod(fmt.Sprint("p", i), 1)))
		}
		equal(t, "the last token", request.PageToken, "")
	})
}

func TestListByKindAndNamespace(t *testing.T) {
	c := overGRPC(t, start(t, ""))
	for _, namespace := range []string{"team", "team-b", "tea"} {
		change := put(node("n", 1), pod("in-"+namespace, 1))
		change.GetPut().Namespace = namespace
		c.apply(change)
	}
	equal(t, "kind", summary(c.list(&berthv1.ListRequest{Kind: "no"})), "3: Node/n")
	equal(t, "namespace", summary(c.list(&berthv1.ListRequest{Namespace: "team"})), "3: Node/n Pod/in-team")
	equal(t, "both", summary(c.list(&berthv1.ListRequest{Kind: "pods", Namespace: "tea"})), "3: Pod/in-tea")
}

// A gRPC client refuses a message of more than 4 MiB unless it is told otherwise.
func TestPagesAndPartsSuitADefaultClient(t *testing.T) {
	c := overGRPC(t, start(t, t.TempDir()))
	const count = 5
	var objects []string
	for i := range count {
		// JSON spends six bytes on each "<", and the store one.
		objects = append(objects, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "n%d", "annotations": {"a": %q}}}`,
			i, strings.Repeat("<", 200_000)))
	}
	c.apply(put(objects...))
	listed := 0
	for request := (&berthv1.ListRequest{}); listed == 0 || request.PageToken != ""; {
		page := c.list(request)
		listed, request.PageToken = listed+len(page.Objects), page.NextPageToken
	}
	equal(t, "objects listed", listed, count)
	events, _ := c.watch(0).revision(t)
	equal(t, "objects watched", len(events), count)
}
