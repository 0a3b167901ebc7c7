package server_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (c *client) watch(after uint64) watchStream {
	return c.Watch(c.t.Context(), &berthv1.WatchRequest{AfterRevision: after})
}

// revision reads the parts of one revision.
func (receive watchStream) revision(t *testing.T) (events []*berthv1.Event, parts []*berthv1.WatchResponse) {
	t.Helper()
	for {
		part, err := receive()
		must(t, err)
		events, parts = append(events, part.Events...), append(parts, part)
		equal(t, "a part's revision", part.Revision, parts[0].Revision)
		if !part.Partial {
			return events, parts
		}
	}
}

// next reads one revision, as "2: ada put Node/a, ada delete Node/b".
func (receive watchStream) next(t *testing.T) string {
	t.Helper()
	events, parts := receive.revision(t)
	var lines []string
	for _, e := range events {
		verb := strings.ToLower(strings.TrimPrefix(e.Type.String(), "EVENT_TYPE_"))
		lines = append(lines, e.Actor+" "+verb+" "+nameOf(e.Object))
	}
	return fmt.Sprint(parts[0].Revision, ": ", strings.Join(lines, ", "))
}

func TestWatchReplaysAndThenFollows(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 1)))
		c.apply(put(node("b", 1)), remove("Node", "a"))
		fromStart, fromMiddle, fromNow := c.watch(0), c.watch(1), c.watch(2)
		equal(t, "replay", fromStart.next(t), "1: ada put Node/a")
		for _, watch := range []watchStream{fromStart, fromMiddle} {
			equal(t, "replay", watch.next(t), "2: ada delete Node/a, ada put Node/b")
		}
		c.apply(put(node("b", 1), node("c", 1)))
		for _, watch := range []watchStream{fromStart, fromMiddle, fromNow} {
			equal(t, "live", watch.next(t), "3: ada put Node/c")
		}
	})
}

func TestWatchCanSendTheLatestRevisionAlone(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 1)))
		c.apply(put(node("b", 1)))
		watch := c.Watch(t.Context(), &berthv1.WatchRequest{RevisionOnly: true})
		equal(t, "at once", watch.next(t), "2: ")
		c.apply(remove("Node", "a"))
		equal(t, "live", watch.next(t), "3: ")
	})
}

func TestWatchGivesEachObjectAsItThenWas(t *testing.T) {
	c := overGRPC(t, start(t, t.TempDir()))
	c.apply(put(node("a", 1)))
	then := c.list(&berthv1.ListRequest{}).Objects[0]
	c.apply(put(node("a", 2)))
	events, _ := c.watch(0).revision(t)
	equal(t, "object", events[0].Object, then)
}

func TestWatchSendsALargeRevisionInParts(t *testing.T) {
	var nodes, want []string
	for i := range 1100 {
		name := fmt.Sprintf("n%04d", i)
		nodes, want = append(nodes, node(name, 1)), append(want, "Node/"+name)
	}
	s := start(t, t.TempDir())
	overGRPC(t, s).apply(put(nodes...))
	for name, dial := range transports {
		events, parts := dial(t, s).watch(0).revision(t)
		var got []string
		for _, event := range events {
			got = append(got, nameOf(event.Object))
		}
		equal(t, name, got, want)
		if len(parts) < 2 {
			t.Errorf("%s: the revision came in one part", name)
		}
	}
}

func TestWatchEndsWhenTheServerStops(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		watch := c.watch(0)
		c.service.stop()
		_, err := watch()
		refusedFor(t, err, codes.Unavailable, berthv1.ErrorReason_ERROR_REASON_STOPPING, "the server is stopping")
	})
}
