package traffic

import (
	"sync"
	"time"

	"github.com/berthproject/berth/server/internal/failure"
)

// Caller is whose share a call counts against. The zero value is everybody, on a server
// that does not tell its callers apart.
type Caller struct {
	Name string
	// Confined reports whether they have their right only in some namespaces. It may be
	// slow, and nil means no.
	Confined func() bool
}

// Share is how much of something one caller may have.
type Share struct{ named, confined bool }

// Share asks whether the caller is confined.
func (c Caller) Share() Share { return Share{c.Name != "", c.Confined != nil && c.Confined()} }

// Most returns what a caller may hold in all, of a size of which some is used already.
//
// A caller may hold as much as is free. So the first to take one at a time stops at half,
// the next at a quarter, and whoever has none finds some, with no list of callers to divide
// by. Confined callers leave a quarter to the others, and never take over half at a stroke.
func (s Share) Most(size, used, own int64) int64 {
	switch free := size - used; {
	case s.confined:
		return min(free-size/4, size/2)
	case s.named:
		return free
	default:
		return free + own
	}
}

// A pool is something that callers share.
type pool struct {
	mu    sync.Mutex
	used  int64
	held  map[string]int64 // by caller
	freed chan struct{}    // closed when some comes back; nil if nobody waits
}

// grow takes a call from one amount to a greater, as if it asked for all of that now. If
// it cannot, it returns when to ask again.
func (p *pool) grow(name string, share Share, size, from, to int64) (again <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	own := p.held[name] - from
	return p.addLocked(name, to-from, own+to <= share.Most(size, p.used-from, own))
}

// growTo is grow by one, for a pool that bounds only what each caller has.
func (p *pool) growTo(name string, most int64) (again <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.addLocked(name, 1, p.held[name] < most)
}

func (p *pool) addLocked(name string, amount int64, allowed bool) (again <-chan struct{}) {
	if !allowed {
		if p.freed == nil {
			p.freed = make(chan struct{})
		}
		return p.freed
	}
	if p.held == nil {
		p.held = map[string]int64{}
	}
	p.used += amount
	p.held[name] += amount
	return nil
}

func (p *pool) release(name string, amount int64) {
	if amount == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used -= amount
	p.held[name] -= amount
	if p.held[name] == 0 {
		delete(p.held, name)
	}
	if p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}

func (p *pool) inUse() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// places bound the calls of one sort that run at once. One too many is refused and not
// queued: its caller can try another replica.
type places struct {
	pool
	calls string
	size  int64
}

func (p *places) enter(who Caller) error {
	switch {
	case p.grow(who.Name, who.Share(), p.size, 0, 1) == nil:
		return nil
	case who.Name == "" || p.inUse() == p.size:
		return failure.Busy(time.Second, "the server is at its limit of %d %s at once", p.size, p.calls)
	}
	return failure.Busy(time.Second, "%s can have no more of the server's %d places for %s, as the rest are kept for others", who.Name, p.size, p.calls)
}

func (p *places) leave(who Caller) { p.release(who.Name, 1) }
