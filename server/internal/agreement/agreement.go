// Package agreement checks a live scheduler's verdicts against Berth's own.
//
// Nobody knows just what the scheduler saw: its caches and Berth's lag in their own
// ways, and it binds in the background. So a verdict is judged at the moment before
// it arrived, which is the revision before plus the bindings that came ahead of it
// in its own. One that Berth disputes there, but would have given at some revision
// nearby, lost a race and is not counted.
package agreement

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/server/internal/mirror"
	"github.com/berthproject/berth/store"
)

const (
	// nearby is how far to look, both ways, for a revision that explains a verdict.
	nearby = 2 * time.Second
	// maxDelay is how long after its commit a verdict is still worth checking. It
	// bounds the snapshots that are kept.
	maxDelay = nearby + 5*time.Second
	// restRatio keeps checking to a tenth of one core.
	restRatio = 9
	// maxMismatches is how many are remembered.
	maxMismatches = 50
)

// Skip says why a verdict counts neither way.
type Skip string

// The causes. Raced and Held apply only to verdicts that Berth disputes.
const (
	Load       Skip = "load"       // there was no time to check it
	Stale      Skip = "stale"      // the mirror was behind
	Raced      Skip = "raced"      // Berth agrees at a revision nearby
	Unmodelled Skip = "unmodelled" // Berth's decision names something that it cannot judge
	Held       Skip = "held"       // holds leave the pod no room, as the extender may have told the scheduler
)

// Counts is the checked verdicts of one sort.
type Counts struct{ Agreed, Mismatched uint64 }

// Tally is the results so far. Its numbers only grow.
type Tally struct {
	Bindings, Unschedulable Counts
	TopScored               uint64 // of the agreed bindings
	Skipped                 map[Skip]uint64
	Mismatches              []Mismatch // the latest, newest first
}

// Rate returns the share of checked verdicts that agreed, if any were checked.
func (t *Tally) Rate() (rate float64, known bool) {
	agreed := t.Bindings.Agreed + t.Unschedulable.Agreed
	checked := agreed + t.Bindings.Mismatched + t.Unschedulable.Mismatched
	return float64(agreed) / float64(max(checked, 1)), checked > 0
}

// Mismatch is a verdict that Berth would not have given.
type Mismatch struct {
	mirror.Verdict
	Revision store.Revision // it has the pod, and Berth's answer there is the same
	Time     time.Time
	Berth    string
}

// Revision is the inventory at one revision.
type Revision struct {
	Number   store.Revision
	Snapshot *engine.Snapshot
}

// Step is one commit of a mirror's, which may have changed nothing.
type Step struct {
	Before, After Revision
	Verdicts      []mirror.Verdict
	Dropped       int // more verdicts, which were not kept
	Stale         bool
}

type step struct {
	Step
	time     time.Time
	from, to func() *engine.Snapshot // Before and After, as the cluster has them
}

// Checker judges verdicts in the background.
type Checker struct {
	schedulers *engine.Schedulers
	wake       chan struct{}

	mu     sync.Mutex
	recent []*step // all that those in the queue may need
	queue  []*step // those with verdicts to check
	tally  Tally
}

// New returns a checker that decides as these schedulers, which may be nil, do.
func New(schedulers *engine.Schedulers) *Checker {
	return &Checker{schedulers: schedulers, wake: make(chan struct{}, 1), tally: Tally{Skipped: map[Skip]uint64{}}}
}

// Tally returns a copy of the results.
func (c *Checker) Tally() Tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	tally := c.tally
	tally.Skipped, tally.Mismatches = maps.Clone(tally.Skipped), slices.Clone(tally.Mismatches)
	return tally
}

// Add takes note of a commit, and does not wait for its check. Every commit must
// be added, in order.
func (c *Checker) Add(s Step) {
	next := &step{s, time.Now(), sync.OnceValue(s.Before.Snapshot.MirroredOnly), sync.OnceValue(s.After.Snapshot.MirroredOnly)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = append(slices.DeleteFunc(c.recent, func(s *step) bool { return time.Since(s.time) > maxDelay+nearby }), next)
	c.queue = slices.DeleteFunc(c.queue, func(s *step) bool {
		late := time.Since(s.time) > maxDelay
		if late {
			c.skipLocked(Load, len(s.Verdicts))
		}
		return late
	})
	c.skipLocked(Load, s.Dropped)
	if s.Stale {
		c.skipLocked(Stale, len(s.Verdicts))
	} else if len(s.Verdicts) > 0 {
		c.queue = append(c.queue, next)
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

func (c *Checker) skipLocked(cause Skip, verdicts int) {
	if verdicts > 0 {
		c.tally.Skipped[cause] += uint64(verdicts)
	}
}

// Run checks verdicts until ctx ends.
func (c *Checker) Run(ctx context.Context) {
	for ctx.Err() == nil {
		s := c.next()
		if s == nil {
			select {
			case <-c.wake:
			case <-ctx.Done():
			}
			continue
		}
		sleep(ctx, time.Until(s.time.Add(nearby)))
		began := time.Now()
		c.check(ctx, s, c.around(s))
		sleep(ctx, restRatio*time.Since(began))
	}
}

func (c *Checker) next() (s *step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) > 0 {
		s = c.queue[0]
		c.queue = slices.Delete(c.queue, 0, 1)
	}
	return s
}

// around returns the steps near one, itself included.
func (c *Checker) around(s *step) []*step {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.recent), func(other *step) bool { return other.time.Sub(s.time).Abs() > nearby })
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
