package traffic

import (
	"context"
	"runtime/metrics"
	"sync"
	"time"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
)

// Budget is the memory that a server may use.
type Budget struct {
	Bytes int64 // zero for no bound
	// Objects counts those in the inventory.
	Objects func() int
}

const (
	// objectBytes is what an object in the inventory is taken to need.
	objectBytes = 2 << 10
	// smallBytes is the most that a small call takes. Those have a pool of their own, so
	// that they never wait for large ones.
	smallBytes = 1 << 20
	// quickBytes is what a question takes before it has read anything.
	quickBytes = 64 << 10

	memoryWait  = 2 * time.Second
	memoryRetry = 5 * time.Second
)

// memory divides a budget. Three quarters are for the inventory and the calls, and the
// rest for garbage, stacks and the store.
type memory struct {
	Budget
	small, large pool
	receiving    pool // a unit for each request that is being read
	heap         func() (live, collections int64)
}

func (m *memory) inventoryBytes() int64 { return int64(m.Objects()) * objectBytes }

func (m *memory) smallRoom() int64 { return max(m.Bytes/16, 8*smallBytes) }

// largeRoom leaves some even if the inventory seems to take all, which is only an estimate.
func (m *memory) largeRoom() int64 {
	return max(m.Bytes/4*3-m.smallRoom()-m.inventoryBytes(), m.Bytes/8)
}

func readHeap() (live, collections int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
}

// A bill is the memory that one call has been granted. Like turns, it is its own context.
type bill struct {
	context.Context
	*memory
	who   Caller
	share func() Share

	mu            sync.Mutex // held while waiting, so that all of the call's goroutines do
	charged, peak int64      // the sum of Charge, and the most of Need
	granted       int64
	from          *pool
	refusal       error
	watchedSince  int64 // one more than the collections before its first turn
}

type billKey struct{}

func (b *bill) Value(key any) any {
	if key == (billKey{}) {
		return b
	}
	return b.Context.Value(key)
}

// billOf returns nil on a server that has no budget.
func billOf(ctx context.Context) *bill {
	b, _ := ctx.Value(billKey{}).(*bill)
	return b
}

// Open returns a context in which a call can be charged, until Close.
func (t *Traffic) Open(ctx context.Context, who Caller) context.Context {
	if t.memory.Bytes == 0 {
		return ctx
	}
	return &bill{Context: ctx, memory: t.memory, who: who, share: sync.OnceValue(who.Share), from: &t.memory.small}
}

// Budgeted reports whether charges count, for a caller to whom working them out costs time.
func Budgeted(ctx context.Context) bool { return billOf(ctx) != nil }

// Close gives back what a call was granted.
func Close(ctx context.Context) { Keep(ctx, 0) }

// Keep is Close for a call whose answer outlives it. So many bytes stay charged until release.
func Keep(ctx context.Context, bytes int) (release func()) {
	b := billOf(ctx)
	if b == nil {
		return func() {}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	from, name, kept := b.from, b.who.Name, min(int64(bytes), b.granted)
	from.release(name, b.granted-kept)
	b.granted, b.refusal = 0, context.Canceled
	if kept == 0 {
		return func() {}
	}
	return sync.OnceFunc(func() { from.release(name, kept) })
}

// Charge comes before a call allocates what it will keep until it ends. It may wait a
// little. An error is final, and becomes the call's.
func Charge(ctx context.Context, bytes int) error {
	return billOf(ctx).add(int64(bytes), 0, memoryWait)
}

// Need is Charge for a stage of the work, whose memory the next stage can use again. A
// call pays for the largest.
func Need(ctx context.Context, bytes int) error { return billOf(ctx).add(0, int64(bytes), memoryWait) }

func (b *bill) add(charge, need int64, patience time.Duration) error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.charged, b.peak = b.charged+charge, max(b.peak, need)
	if total := b.charged + b.peak; b.refusal == nil && total > b.granted {
		b.refusal = b.growLocked(total, patience)
	}
	return b.refusal
}

func (b *bill) growLocked(total int64, patience time.Duration) error {
	to, size, share, had := &b.small, b.smallRoom(), Share{named: b.who.Name != ""}, b.granted
	if total > smallBytes {
		to, size, share = &b.large, b.largeRoom(), b.share()
		most := share.Most(size, 0, 0)
		if total > most {
			return failure.Because(berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT,
				"the call needs at least %d MiB of memory, and this caller's limit is %d MiB of the server's budget of %d MiB", total>>20+1, most>>20, b.Bytes>>20)
		}
		total = min(total+smallBytes, most) // so that it need not come back at each step
	}
	if to != b.from {
		had = 0
	}
	var timeout <-chan time.Time
	for {
		again := to.grow(b.who.Name, share, size, had, total)
		if again == nil {
			b.from.release(b.who.Name, b.granted-had)
			b.from, b.granted = to, total
			return nil
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		select {
		case <-again:
		case <-b.Done():
			return b.Err()
		case <-timeout:
			return failure.Busy(memoryRetry, "the call needs %d MiB of memory, which other calls have of the server's budget of %d MiB", total>>20+1, b.Bytes>>20)
		}
	}
}

// checkHeap is the guard against charges that were too low. It stops a long call if a
// collection in its time found the heap too full. Confined callers go first.
func (b *bill) checkHeap() error {
	if b == nil {
		return nil
	}
	live, collections := b.heap()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.watchedSince == 0 {
		b.watchedSince = collections + 1
	}
	if b.refusal == nil && collections >= b.watchedSince && (live > b.Bytes/5*4 || live > b.Bytes/10*7 && b.share().confined) {
		b.refusal = failure.Busy(memoryRetry, "the server has %d MiB in use of its memory budget of %d MiB, and stops long calls", live>>20, b.Bytes>>20)
	}
	return b.refusal
}

// blame returns the refusal, if any, which a handler may have taken for its request's fault.
func (b *bill) blame(err error) error {
	if b == nil || err == nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.refusal != nil {
		return b.refusal
	}
	return err
}

// receivers is how many requests of one caller are read at once.
const receivers = 4

// Receive is for a request whose size is known only once it has been read. It bounds how
// many of those a caller has, and then charges at once. The next Charge tells of a refusal.
func Receive(ctx context.Context, read func() (bytes int, err error)) error {
	b := billOf(ctx)
	if b == nil {
		_, err := read()
		return err
	}
	for again := b.receiving.growTo(b.who.Name, receivers); again != nil; again = b.receiving.growTo(b.who.Name, receivers) {
		select {
		case <-again:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer b.receiving.release(b.who.Name, 1)
	bytes, err := read()
	_ = b.add(int64(bytes), 0, 0) // to wait would be to hold them uncharged
	return err
}
