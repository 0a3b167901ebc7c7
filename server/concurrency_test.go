package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestConcurrentWritersGetConsecutiveRevisions(t *testing.T) {
	const writers = 40
	c := overGRPC(t, start(t, t.TempDir()))
	watch := c.watch(0)
	var (
		group     errgroup.Group
		revisions = make([]uint64, writers)
	)
	for i := range writers {
		group.Go(func() error {
			response, err := c.Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes(put(node(fmt.Sprint("n", i), 1))), Actor: "ada"})
			revisions[i] = response.GetRevision()
			return err
		})
	}
	must(t, group.Wait())
	for revision := uint64(1); revision <= writers; revision++ {
		equal(t, "history", watch.next(t), fmt.Sprintf("%d: ada put Node/n%d", revision, slices.Index(revisions, revision)))
	}
}

func TestOneOfTheWritersThatExpectARevisionWins(t *testing.T) {
	const writers = 20
	c := overGRPC(t, start(t, t.TempDir()))
	results := make(chan codes.Code)
	for i := range writers {
		go func() {
			code, _ := statusOf(c.send(&berthv1.ApplyRequest{Changes: changes(put(node(fmt.Sprint("n", i), 1))), ExpectedRevision: new(uint64(0))}))
			results <- code
		}()
	}
	counts := map[codes.Code]int{}
	for range writers {
		counts[<-results]++
	}
	equal(t, "results", counts, map[codes.Code]int{codes.OK: 1, codes.Aborted: writers - 1})
}

// Revision r has the one node "n<r>", with r CPUs of which a pod uses one. So an
// answer that mixed two revisions, or named the wrong one, would show.
func TestReadersBesideAWriterSeeWholeRevisions(t *testing.T) {
	const last = 30
	c := overGRPC(t, start(t, t.TempDir()))
	write := func(r int) {
		name := fmt.Sprint("n", r)
		c.apply(remove("Node", fmt.Sprint("n", r-1)), put(node(name, r), pod("busy", 1, fmt.Sprintf(`"nodeName": %q`, name))))
	}
	write(1)
	replicas := workload(pod("p", 1))
	replicas.Replicas = new(int32(last))
	ask := func(revision uint64) (uint64, error) {
		response, err := c.Schedule(t.Context(), &berthv1.ScheduleRequest{View: &berthv1.View{Revision: revision}, Workload: replicas})
		if err != nil {
			return 0, err
		}
		r := int(response.Revision)
		want := strings.Repeat(fmt.Sprint("n", r, " "), r-1) + strings.Repeat("UNSCHEDULABLE ", last-r+1)
		if got := outcomes(response) + " "; got != want || revision != 0 && revision != response.Revision {
			return 0, fmt.Errorf("asked of revision %d, revision %d answers %q", revision, r, got)
		}
		return response.Revision, nil
	}
	var readers errgroup.Group
	for range 3 {
		readers.Go(func() (err error) {
			for seen := uint64(0); seen < last && err == nil; {
				if seen, err = ask(0); err == nil {
					_, err = ask((seen + 1) / 2)
				}
			}
			return err
		})
	}
	for r := 2; r <= last; r++ {
		write(r)
	}
	must(t, readers.Wait())
}
