package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
)

// Write commits with one transaction, conditional on the head that build saw. It first
// queues if it is large, or if other replicas are writing.
func (r *replica) Write(build func(Revision) ([]Commit, error)) error {
	if trouble := r.status.Load().Trouble; trouble != nil {
		return refusal(trouble)
	}
	r.writing.Store(true)
	defer r.writing.Store(false)
	w := &attempt{replica: r}
	defer func() {
		if w.queued != "" {
			r.leaveQueue(w.queued)
		}
	}()
	for losses := range maxLosses {
		if losses > 0 {
			r.contended = time.Now()
		}
		if losses > 0 || time.Since(r.contended) < contention {
			if err := w.regroup(losses != 1); err != nil {
				return refusal(err)
			}
		}
		w.during, w.from = r.term.Load(), *r.at.Load()
		commits, err := build(w.from.revision())
		if err != nil || len(commits) == 0 && losses > 0 {
			return err
		}
		if won, err := w.try(commits); won || err != nil {
			return err
		}
	}
	return refusal(fmt.Errorf("other replicas committed first %d times", maxLosses))
}

// maxLosses is generous: a write that has the turn loses only if its lease does.
const maxLosses = 8

func refusal(cause error) error {
	if errors.Is(cause, rpctypes.ErrNoSpace) {
		return fmt.Errorf("%w: etcd is over its space quota: compact and defragment it, and disarm its alarm", ErrFull)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}

// uncertain does not wrap its cause, which might read as a refusal.
func uncertain(cause error) error { return fmt.Errorf("%w: %s", ErrUncertain, cause.Error()) }

// attempt is a Write in progress.
type attempt struct {
	*replica
	queued string // its key in the queue, if it may have one

	// What the last build saw.
	from   head
	during *term
}

// regroup catches up, and may first wait for the turn.
func (w *attempt) regroup(takeTurn bool) error {
	if takeTurn {
		return w.awaitTurn()
	}
	return w.catchUp()
}

// try reports whether the commits were made, or for none whether build was current.
func (w *attempt) try(commits []Commit) (won bool, err error) {
	if len(commits) > 0 && commits[0].Revision > w.from.revision()+1 && *w.at.Load() != w.from { // build loaded a later revision
		return false, nil
	}
	data, err := streamOf(w.from.revision(), commits)
	if err != nil {
		return false, err
	}
	if large := len(data) > chunkBytes; large && w.queued == "" || len(commits) == 0 {
		if err := w.regroup(large); err != nil {
			return false, refusal(err)
		}
		if current := *w.at.Load() == w.from; !current || len(commits) == 0 {
			return current, nil
		}
	}
	e, key := entry{from: w.from, to: w.from.next(commits[len(commits)-1].Revision), data: data}, w.log(commits[0].Revision)
	p := &proposal{[]etcd.Cmp{holds(w.head(), e.from)}, []etcd.Op{etcd.OpPut(w.head(), string(e.to))}}
	if w.queued == "" {
		p.ifs = append(p.ifs, absent(w.queue()).WithPrefix())
	} else {
		p.thens = append(p.thens, etcd.OpDelete(w.queued))
	}
	w.proposed.Store(&e.to)
	if w.during.ctx != nil {
		p.ifs = append(p.ifs, w.during.fence)
	}
	release, err := w.put(p, key, e)
	if err != nil {
		return false, refusal(err)
	}
	defer release()
	if won, err = w.settle(p, key, e.to); err != nil {
		return false, err
	} else if !won {
		return false, w.confirm(w.during)
	}
	w.queued = ""
	w.copied.Add(int64(len(data)))

	w.copying.Lock()
	defer w.copying.Unlock()
	if *w.at.Load() == e.from { // or else follow was quicker
		if err := w.arriveLocked(e.to, w.append(commits, e.to)); err != nil {
			return false, uncertain(fmt.Errorf("the group has it, but this replica's copy does not: %w", err))
		}
	}
	return true, nil
}

// streamOf checks commits as the file will. One that etcd took and no file would
// take would stop every replica for good.
func streamOf(latest Revision, commits []Commit) ([]byte, error) {
	var stream bytes.Buffer
	for _, commit := range commits {
		if latest++; commit.Revision != latest {
			return nil, fmt.Errorf("revision %d is next, not %d", latest, commit.Revision)
		}
		if _, err := inKeyOrder(commit.Changes); err != nil {
			return nil, err
		}
		if err := writeCommit(&stream, commit); err != nil {
			return nil, err
		}
	}
	return stream.Bytes(), nil
}

// settle sends a proposal and learns whether it was taken.
//
// An error does not say: a request that timed out may yet be applied, and etcd even
// reports a full quota for one that it has applied. But the proposal can be taken at
// most once, so it is safe to send again, and the log shows whose entry is there.
func (r *replica) settle(p *proposal, key string, to head) (won bool, err error) {
	response, failure := r.send(p)
	if failure == nil {
		return response.Succeeded, nil
	}
	refused, final := errors.AsType[rpctypes.EtcdError](failure)
	final = final && refused.Code() != codes.Unavailable
	if !final {
		if response, err = r.send(p); err == nil && response.Succeeded {
			return true, nil
		}
	}
	if err != nil {
		return false, uncertain(err)
	}
	latest, errHead := r.get(r.head())
	value, errEntry := r.get(key)
	if err := cmp.Or(errHead, errEntry); err != nil {
		return false, uncertain(err)
	}
	if value != nil {
		e, err := decodeEntry(value)
		return e.to == to, err
	}
	switch {
	case head(latest).revision() >= to.revision():
		return false, uncertain(errTrimmed)
	case final:
		return false, refusal(failure)
	}
	// It failed for the queue or the lead. The first request could still come after
	// the queue is empty, so building again might commit the write twice.
	return false, uncertain(failure)
}
