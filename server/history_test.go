package server_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
	"github.com/berthproject/berth/store"
)

func (c *client) historian() berthv1.HistoryServiceClient {
	return berthv1.NewHistoryServiceClient(dialGRPC(c.t, c.service))
}

func tainted(node string) string {
	return strings.Replace(node, `"status"`, `"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}, "status"`, 1)
}

func changeTexts(changes []*berthv1.ObjectChange) (texts []string) {
	for _, c := range changes {
		text := fmt.Sprint(c.Actor, " ", strings.TrimPrefix(c.Type.String(), "CHANGE_TYPE_"), " ", c.Ref.Name)
		for _, f := range c.Fields {
			text += fmt.Sprintf(" %s:%s>%s", f.Path, f.Before, f.After)
		}
		texts = append(texts, text)
	}
	return texts
}

func TestHistoryAndDiff(t *testing.T) {
	c := overGRPC(t, start(t, t.TempDir()))
	h := c.historian()
	c.apply(put(node("a", 1), node("b", 1)))
	c.apply(put(pod("p", 1)))
	_, err := c.Apply(t.Context(), &berthv1.ApplyRequest{Actor: "bob", Changes: changes(put(node("a", 2)), remove("Node", "b"))})
	must(t, err)
	c.apply(put(node("a", 3), node("b", 1)), remove("Pod", "p"))

	history := func(request *berthv1.HistoryRequest) (lines []string) {
		for {
			page, err := h.History(t.Context(), request)
			must(t, err)
			for _, commit := range page.Commits {
				lines = append(lines, fmt.Sprint(commit.Revision, changeTexts(commit.Changes)))
			}
			if request.Revision = page.NextRevision; request.Revision == 0 {
				return lines
			}
		}
	}
	equal(t, "of one node, in pages", history(&berthv1.HistoryRequest{PageSize: 1, Filter: &berthv1.ObjectFilter{Kind: "no", Namespace: "shop", Name: "a"}}), []string{
		`4 [ada UPDATED a status.allocatable[cpu]:"2">"3"]`, `3 [bob UPDATED a status.allocatable[cpu]:"1">"2"]`, "1 [ada CREATED a]",
	})
	equal(t, "of a namespace", history(&berthv1.HistoryRequest{Filter: &berthv1.ObjectFilter{Namespace: "default"}}), []string{"4 [ada DELETED p]", "2 [ada CREATED p]"})
	equal(t, "of an actor", history(&berthv1.HistoryRequest{Actor: "bob", Filter: &berthv1.ObjectFilter{Name: "b"}}), []string{"3 [bob DELETED b]"})

	all, err := h.History(t.Context(), &berthv1.HistoryRequest{})
	must(t, err)
	third := all.Commits[1].Time
	equal(t, "since a time", len(history(&berthv1.HistoryRequest{Since: third})), 2)
	at, err := h.RevisionAt(t.Context(), &berthv1.RevisionAtRequest{Time: timestamppb.New(third.AsTime().Add(-1))})
	must(t, err)
	equal(t, "just before the third", at.Revision, 2)
	_, err = h.RevisionAt(t.Context(), &berthv1.RevisionAtRequest{Time: timestamppb.New(time.Unix(1, 0))})
	refused(t, err, codes.OutOfRange, "does not go back")

	for ends, want := range map[[2]uint64][]string{
		{1, 0}: {`ada UPDATED a status.allocatable[cpu]:"1">"3"`}, // b came back as it was, and p came and went
		{3, 2}: {`bob UPDATED a status.allocatable[cpu]:"2">"1"`, "bob CREATED b"},
		{0, 1}: {"ada CREATED a", "ada CREATED b"},
		{4, 4}: nil,
	} {
		stream, err := h.Diff(t.Context(), &berthv1.DiffRequest{FromRevision: ends[0], ToRevision: ends[1]})
		must(t, err)
		part, err := stream.Recv()
		must(t, err)
		equal(t, fmt.Sprint("diff ", ends), changeTexts(part.Changes), want)
		_, err = stream.Recv()
		equal(t, "the stream ends", errors.Is(err, io.EOF), true)
	}
}

func TestBlame(t *testing.T) {
	c := overGRPC(t, start(t, t.TempDir()))
	h := c.historian()
	blame := func(request *berthv1.BlameRequest) string {
		t.Helper()
		r, err := h.Blame(t.Context(), request)
		must(t, err)
		if r.Culprit == nil {
			return fmt.Sprint("fits ", r.Now.Fits, ", tried back to ", r.EarliestRevision)
		}
		var names []string
		for _, change := range r.Culprit.Changes {
			names = append(names, change.Actor+":"+change.Ref.Name)
		}
		return fmt.Sprint(r.Culprit.Revision, names, r.Before.FeasibleNodes, r.After.FeasibleNodes)
	}
	asked := workload(pod("p", 4))
	c.apply(put(node("a", 4), node("b", 4), node("small", 1)))
	c.apply(put(tainted(node("a", 4)), tainted(node("b", 4)))) // 2: a break that is then mended
	c.apply(put(node("a", 4), node("b", 4), node("c", 4)))
	c.apply(remove("Node", "c")) // 4: fewer nodes, but it fits
	noise := []string{tainted(node("a", 4)), node("b", 3), tainted(node("small", 1))}
	for i := range 50 {
		noise = append(noise, node(fmt.Sprint("a", i), 1))
	}
	c.apply(put(noise...)) // 5: it takes two of these
	c.apply(put(pod("late", 4)))
	c.apply(put(node("small", 2)))

	equal(t, "now", blame(&berthv1.BlameRequest{Workload: asked}), "5 [ada:a ada:b] 2 0")
	equal(t, "then", blame(&berthv1.BlameRequest{Workload: asked, Revision: 2}), "2 [ada:a ada:b] 2 0")
	equal(t, "while it fitted", blame(&berthv1.BlameRequest{Workload: asked, Revision: 4}), "fits true, tried back to 4")
	equal(t, "not far enough", blame(&berthv1.BlameRequest{Workload: asked, MaxRevisions: 2}), "fits false, tried back to 5")
	equal(t, "just far enough", blame(&berthv1.BlameRequest{Workload: asked, MaxRevisions: 3}), "5 [ada:a ada:b] 2 0")
	equal(t, "too large", blame(&berthv1.BlameRequest{Workload: workload(pod("p", 9))}), "fits false, tried back to 0")
	late := &berthv1.Workload{Objects: []*berthv1.ObjectRef{ref("pod", "late")}}
	equal(t, "a pod made after the break", blame(&berthv1.BlameRequest{Workload: late}), "5 [ada:a ada:b] 2 0")

	c.apply(put(pod("late", 2)))
	c.apply(put(pod("late", 3, `"nodeSelector": {"name": "small"}`)))
	equal(t, "its own edit", blame(&berthv1.BlameRequest{Workload: late}), "9 [ada:late] 2 0")
	equal(t, "one of several", blame(&berthv1.BlameRequest{Workload: workload(pod("fits", 1), pod("p", 4))}), "5 [ada:a ada:b] 2 0")
}

func TestAPastRevisionAnswersAsItDid(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, config := rand.New(rand.NewPCG(seed, 1)), server.Config{DataDir: t.TempDir(), Store: store.Options{Retention: store.Retention{Bytes: 20_000}}}
			c := overGRPC(t, startWith(t, config))
			ask := func(revision uint64) (*berthv1.ExplainResponse, error) {
				work := workload(pod("asked", 2, `"priorityClassName": "system-cluster-critical"`))
				work.Replicas = new(int32(1 + 4*seed))
				return c.Explain(t.Context(), &berthv1.ExplainRequest{Workload: work, AllNodes: true, View: &berthv1.View{Revision: revision}})
			}
			answers := map[uint64]*berthv1.ExplainResponse{}
			for step := range 150 {
				someNode, somePod := fmt.Sprint("n", random.IntN(6)), fmt.Sprint("p", random.IntN(12))
				options := changes(put(node(someNode, 1+random.IntN(8))), put(tainted(node(someNode, 4))), remove("Node", someNode),
					put(pod(somePod, 1+random.IntN(3), fmt.Sprintf(`"nodeName": %q`, someNode))), put(pod(somePod, 1)), remove("Pod", somePod))
				latest := c.apply(options[random.IntN(6)], options[random.IntN(6)]).Revision
				var err error
				answers[latest], err = ask(0)
				must(t, err)
				if step%50 != 49 {
					continue
				}
				c.service.stop()
				c = overGRPC(t, startWith(t, config))
				kept, err := c.historian().History(t.Context(), &berthv1.HistoryRequest{})
				must(t, err)
				if step > 50 && (kept.OldestRevision < 10 || kept.OldestRevision > latest-10) {
					t.Fatalf("revisions %d to %d are kept, which does not test both sides", kept.OldestRevision, latest)
				}
				for revision := uint64(1); revision <= latest; revision++ {
					if got, err := ask(revision); revision+1 < kept.OldestRevision {
						refused(t, err, codes.OutOfRange, "compacted", fmt.Sprint("is ", kept.OldestRevision-1))
					} else {
						must(t, err)
						equal(t, fmt.Sprint("revision ", revision, " at ", latest), got, answers[revision])
					}
				}
			}
			_, err := c.Watch(t.Context(), &berthv1.WatchRequest{AfterRevision: 1})()
			refused(t, err, codes.OutOfRange, "compacted")
		})
	}
}
