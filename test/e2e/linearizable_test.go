package e2e_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/berth"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

var faults = flag.Int("faults", kindsOfFault, "how many times to kill, pause or cut off replicas or etcd under writes")

const kindsOfFault = 7

func TestReplicasAreLinearizableThroughFaults(t *testing.T) {
	s := newStory(t)
	etcd := s.Etcd("", "")
	var (
		group []*plane.Server
		wires []*plane.Wire
	)
	for i := range 3 {
		wires = append(wires, s.Wire(etcd.Address))
		group = append(group, s.Serve("--etcd-endpoints", wires[i].Address))
	}
	// outlast waits until the others have gone on without a replica, and one of them leads.
	outlast := func(victim int, calls *traffic) {
		s.Eventually(func() error {
			for i, replica := range group {
				if i != victim && s.status(replica).GetReplica().GetLeads() {
					return nil
				}
			}
			return errors.New("no other replica leads")
		})
		calls.await(60)
	}
	h := &history{story: s, began: time.Now(), marks: map[uint64]string{}, answers: map[uint64]*berthv1.Decision{}}
	first := s.mark(group[0].Client, "first")

	// A retry would hide an unknown outcome. Calls wait for a replica that is down,
	// so that there are no more of those than faults make.
	plain := berth.WithGRPCOptions(grpc.WithDisableRetry(), grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
	callers := make([]caller, 2*len(group))
	for i := range callers {
		callers[i] = caller{Client: s.Dial(group[i%len(group)].GRPC, plain), Rand: rand.New(rand.NewPCG(1, uint64(i))), id: i}
	}
	calls := s.keepCalling(len(callers), func(i int) bool { return h.call(&callers[i]) })
	for fault := range *faults {
		calls.await(60)
		chosen := rand.N(len(group))
		victim, wire := group[chosen], wires[chosen]
		switch fault % kindsOfFault {
		case 2: // its requests are lost, or come long after it has given them up
			wire.Cut(true, rand.N(2) == 0)
			s.awaitStale(victim, true)
			outlast(chosen, calls)
			wire.Mend(rand.N(2) == 0)
		case 5: // etcd does as it asks, and it never hears
			wire.Cut(false, true)
			s.awaitStale(victim, true)
			outlast(chosen, calls)
			wire.Mend(rand.N(2) == 0)
		case 6: // it wakes, and may believe that it still leads or has the turn
			s.must(victim.Pause())
			outlast(chosen, calls)
			s.must(victim.Resume())
		case 0: // the others go on without it
			victim.Kill()
			calls.await(60)
			victim.Restart()
		case 1: // calls in flight outlast it
			s.must(etcd.Restart())
		case 3: // they give up
			etcd.Kill()
			s.awaitStale(victim, true)
			s.must(etcd.Restart())
		case 4:
			etcd.Kill()
			for _, replica := range group {
				replica.Kill()
			}
			s.must(etcd.Restart())
			for _, replica := range group {
				replica.Restart()
			}
		}
	}
	calls.await(60)
	calls.stop()
	last := s.mark(group[0].Client, "last")

	h.checkOrder(first, last)
	h.checkAnswers(group)
}

type verb int

const (
	write verb = iota
	writeIf
	reserve
	release
)

// More reservations compete than the node has CPUs for.
const ids, slots = 5, 3

type request struct {
	verb     verb
	expected uint64 // for writeIf
	id       int    // for reserve and release
}

type result struct {
	revision uint64 // zero if it was aborted
	yes      bool   // written, held or released
	unknown  bool
}

// ledger is the specification: what one server would have.
type ledger struct {
	revision uint64
	held     [ids]uint64 // the revision that made each reservation, or zero
}

func (l ledger) step(r request) (ledger, result) {
	free := slots
	for _, made := range l.held {
		free -= int(min(made, 1))
	}
	switch {
	case r.verb == writeIf && r.expected != l.revision:
		return l, result{}
	case r.verb == reserve && l.held[r.id] != 0:
		return l, result{revision: l.held[r.id], yes: true}
	case r.verb == reserve && free == 0, r.verb == release && l.held[r.id] == 0:
		return l, result{revision: l.revision}
	case r.verb == reserve:
		l.held[r.id] = l.revision + 1
	case r.verb == release:
		l.held[r.id] = 0
	}
	l.revision++
	return l, result{revision: l.revision, yes: true}
}

type caller struct {
	*berth.Client
	*rand.Rand
	id, calls int
	seen      uint64 // the latest revision that it knows of
}

// history is what callers asked and were told.
type history struct {
	story
	began time.Time

	mu         sync.Mutex
	operations []porcupine.Operation
	marks      map[uint64]string            // acknowledged writes, by revision
	answers    map[uint64]*berthv1.Decision // to question, by revision
}

// call makes one write at random and asks one question, and says whether the write was answered.
func (h *history) call(c *caller) bool {
	c.calls++
	r, mark := request{verb(c.IntN(4)), c.seen, c.IntN(ids)}, fmt.Sprint(c.id, "-", c.calls)
	began := time.Since(h.began)
	got, err := h.send(c, r, mark)
	ended := time.Since(h.began)
	switch code := status.Code(err); {
	case refused(err):
		return false
	case code == codes.Unavailable, code == codes.Canceled:
		got, ended = result{unknown: true}, math.MaxInt64
	case err != nil && (code != codes.Aborted || r.verb != writeIf):
		h.t.Errorf("%+v: %v", r, err)
		return false
	}
	answer, err := c.Placement().Schedule(h.t.Context(), h.question(0))
	c.seen = max(c.seen, answer.GetRevision())

	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, porcupine.Operation{ClientId: c.id, Input: r, Output: got, Call: int64(began), Return: int64(ended)})
	if got.yes && (r.verb == write || r.verb == writeIf) {
		h.marks[got.revision] = mark
	}
	if err == nil {
		h.noteAnswer(answer)
	}
	return !got.unknown
}

func (h *history) send(c *caller, r request, mark string) (result, error) {
	ctx, id := h.t.Context(), fmt.Sprint("hold-", r.id)
	switch r.verb {
	case reserve:
		response, err := c.Placement().Schedule(ctx, h.reservation(id, "1"))
		return result{revision: response.GetRevision(), yes: response.GetReservation() != ""}, err
	case release:
		response, err := c.Reservations().Release(ctx, &berthv1.ReleaseRequest{Id: id})
		return result{revision: response.GetRevision(), yes: response.GetReleased()}, err
	}
	apply := h.marking(mark)
	if r.verb == writeIf {
		apply.ExpectedRevision = &r.expected
	}
	response, err := c.Inventory().Apply(ctx, apply)
	return result{revision: response.GetRevision(), yes: err == nil}, err
}

// question has an answer that turns on the holds: two CPUs are free, or not.
func (h *history) question(revision uint64) *berthv1.ScheduleRequest {
	q := h.reservation("probe", "2")
	q.Reserve, q.View = nil, &berthv1.View{Revision: revision}
	return q
}

func (h *history) noteAnswer(answer *berthv1.ScheduleResponse) {
	revision, decision := answer.GetRevision(), answer.GetDecisions()[0]
	if earlier := h.answers[revision]; earlier != nil && !proto.Equal(earlier, decision) {
		h.t.Errorf("revision %d has two answers:\n%v\n%v", revision, earlier, decision)
	}
	h.answers[revision] = decision
}

// checkOrder is given the revisions of the writes that came before and after all others.
func (h *history) checkOrder(first, last uint64) {
	h.t.Helper()
	claimed, unknown := map[uint64]request{last: {verb: write}}, 0 // the answered request that names each revision
	for _, operation := range h.operations {
		if got := operation.Output.(result); got.unknown {
			unknown++
		} else if got.yes {
			claimed[got.revision] = operation.Input.(request)
		}
	}
	model := porcupine.Model{
		Init: func() any { return ledger{revision: first} },
		Step: func(state, input, output any) (bool, any) {
			before, got := state.(ledger), output.(result)
			after, want := before.step(input.(request))
			switch {
			case !got.unknown:
				return got == want, after
			case before.revision == last: // it never happened
				return true, before
			}
			// Trying it only where it makes a revision that may be its own keeps the search short.
			// A repeated reservation names the revision of the first.
			own := input.(request)
			other, taken := claimed[after.revision]
			return after != before && (!taken || own.verb == reserve && other.verb == reserve && own.id == other.id), after
		},
	}
	end := int64(time.Since(h.began))
	all := append(slices.Clip(h.operations), porcupine.Operation{Input: request{verb: write}, Output: result{revision: last, yes: true}, Call: end, Return: end + 1})
	h.t.Logf("%d writes, %d of unknown outcome, made %d revisions", len(all), unknown, last)
	if verdict := porcupine.CheckOperationsTimeout(model, all, 2*time.Minute); verdict != porcupine.Ok {
		for _, o := range all {
			h.t.Logf("caller %d, %v to %v: %+v: %+v", o.ClientId, time.Duration(o.Call), time.Duration(o.Return), o.Input, o.Output)
		}
		h.t.Fatalf("the history is not found linearizable: %s", verdict)
	}
}

// checkAnswers asks every replica again about revisions that callers saw as the latest.
func (h *history) checkAnswers(group []*plane.Server) {
	h.t.Helper()
	for _, replica := range group {
		for _, revision := range sample(h.marks) {
			h.expectMark(replica.Client, revision, h.marks[revision])
		}
		for _, revision := range sample(h.answers) {
			h.Eventually(func() error {
				answer, err := replica.Placement().Schedule(h.t.Context(), h.question(revision))
				if err == nil {
					h.noteAnswer(answer)
				}
				return err
			})
		}
	}
}

// sample returns up to 100 revisions, in a map's random order.
func sample[T any](byRevision map[uint64]T) []uint64 {
	all := slices.Collect(maps.Keys(byRevision))
	return all[:min(len(all), 100)]
}
