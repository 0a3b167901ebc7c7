package store

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
)

// past is what a leader knows of etcd's own history, which keeps all that was ever deleted
// until it is compacted. No replica reads it.
type past struct {
	noted    time.Time
	revision int64 // etcd's, then

	rounds int   // in which it could not compact
	oldest int64 // the revision at the first of them
}

// roundsPerWarning is how many times pace.compaction etcd may keep history, unremarked.
const roundsPerWarning = 60

// compact keeps etcd from filling up, if the group is alone in it. The history is all users',
// so otherwise it only warns if nobody else compacts.
func (r *replica) compact() error {
	p := &r.past
	if time.Since(p.noted) < r.compaction {
		return nil
	}
	headAt := func(revision int64) (*etcd.GetResponse, error) {
		return ask(r, func(ctx context.Context) (*etcd.GetResponse, error) {
			return r.client.Get(ctx, r.head(), etcd.WithRev(revision))
		})
	}
	now, err := headAt(0)
	if err != nil {
		return err
	}
	earlier := p.revision
	p.noted, p.revision = time.Now(), now.Header.Revision
	if earlier == 0 {
		return nil
	}
	if r.isAlone() {
		_, err := ask(r, func(ctx context.Context) (*etcd.CompactResponse, error) { return r.client.Compact(ctx, earlier) })
		if err == nil || errors.Is(err, rpctypes.ErrCompacted) {
			p.rounds = 0
			return nil
		}
	}
	if p.rounds == 0 {
		p.oldest = earlier
	}
	p.rounds++
	if p.rounds < roundsPerWarning {
		return nil
	}
	p.rounds = 0
	if _, err := headAt(p.oldest - 1); err == nil && p.oldest > 1 && p.oldest < p.revision {
		r.logger.Warn("etcd is not being compacted, and will fill up: run it with --auto-compaction-retention=5m", "for", roundsPerWarning*r.compaction)
	}
	return nil
}

// isAlone reports whether etcd is seen to have no key but the group's.
func (r *replica) isAlone() bool {
	prefix := string(r.keys)
	others, err := r.do(
		etcd.OpGet("\x00", etcd.WithRange(prefix), etcd.WithKeysOnly(), etcd.WithLimit(1)),
		etcd.OpGet(etcd.GetPrefixRangeEnd(prefix), etcd.WithFromKey(), etcd.WithKeysOnly(), etcd.WithLimit(1)),
	)
	return err == nil && len(others[0].Kvs)+len(others[1].Kvs) == 0
}
