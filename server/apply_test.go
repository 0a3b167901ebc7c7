package server_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestApplyIsOneRevision(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("kept", 1), node("grown", 1), node("by-ref", 1), node("by-file", 1)))
		response := c.apply(
			put(node("kept", 1), node("grown", 2), pod("new", 1), node("fleeting", 1)),
			remove("no", "by-ref"),
			remove("Node", "fleeting"), // the last change to name an object decides it
			&berthv1.Change{Change: &berthv1.Change_DeleteManifest{DeleteManifest: text(node("by-file", 9))}},
		)
		equal(t, "counts", response.Counts, &berthv1.ChangeCounts{Created: 1, Updated: 1, Deleted: 2, Unchanged: 2})
		c.holds("2: Node/grown Node/kept Pod/new")
	})
}

func TestABadObjectStoresNothing(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 1)))
		bad := strings.Replace(node("bad", 1), "16Gi", "16GB", 1)
		_, err := c.Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(remove("Node", "a"), put(node("good", 1), bad))})
		refused(t, err, codes.InvalidArgument, "test.yaml", "Node/bad", "status.allocatable.memory")
		c.holds("1: Node/a")
	})
}

func TestExpectedRevision(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		expecting := func(revision uint64, name string) error {
			_, err := c.Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put(node(name, 1))), ExpectedRevision: &revision})
			return err
		}
		must(t, expecting(0, "first"))
		refused(t, expecting(0, "stale"), codes.Aborted)
		refused(t, expecting(2, "early"), codes.Aborted)
		must(t, expecting(1, "second"))
		c.holds("2: Node/first Node/second")
	})
}

func TestNoChangeMakesNoRevision(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		equal(t, "an empty call", c.apply().Revision, 0)
		c.apply(put(node("a", 1), pod("p", 1)))
		equal(t, "the same again", c.apply(put(node("a", 1), pod("p", 1))).Revision, 1)
		equal(t, "deleting what is not there", c.apply(remove("Node", "b")).Revision, 1)
		for _, object := range c.list(&berthv1.ListRequest{}).Objects {
			equal(t, "putting back what List gave", c.apply(put(object.Json)).Revision, 1)
		}
	})
}

func TestApplyReportsWhatItPassedOver(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		secret := `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}}`
		report := c.apply(put(secret, pod("p", 1, `"nodeselector": {}`))).Report
		equal(t, "skipped", report.Skipped, map[string]int32{"Secret": 1})
		if len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], "spec.nodeselector") {
			t.Errorf("warnings are %q, want one about spec.nodeselector", report.Warnings)
		}
		c.holds("1: Pod/p")
	})
}
