package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
)

// Write commits with one transaction, conditional on the head that build saw.
//
// That alone would starve a slow write among quick ones. So a write that is large,
// or has lost twice, takes the turn, and others then wait for it. The turn is only
// good manners: no commit depends on it for being right.
func (r *replica) Write(build func(Revision) ([]Commit, error)) error {
	if trouble := r.status.Load().Trouble; trouble != nil {
		return refusal(trouble)
	}
	r.writing.Store(true)
	defer r.writing.Store(false)
	w := &attempt{replica: r}
	defer func() {
		if w.hasTurn {
			r.yieldTurn()
		}
	}()
	for losses := range maxLosses {
		if losses > 0 {
			if err := w.regroup(losses > 1); err != nil {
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
	hasTurn bool

	// What the last build saw.
	from   head
	during *term
}

// regroup catches up, and may first wait for the turn.
func (w *attempt) regroup(takeTurn bool) error {
	deadline := time.Now().Add(w.patience)
	for wait := time.Millisecond; takeTurn; wait = min(2*wait, 20*time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("other replicas kept the log busy for %v", w.patience)
		}
		// Reads cost etcd no sync, so it looks before it asks.
		holder, err := w.get(w.turn())
		if lease := etcd.LeaseID(w.leaseID.Load()); err == nil && holder == nil && lease != 0 {
			var response *etcd.TxnResponse
			response, err = w.send(&proposal{[]etcd.Cmp{absent(w.turn())}, []etcd.Op{etcd.OpPut(w.turn(), w.turnToken(), etcd.WithLease(lease))}})
			if err == nil && response.Succeeded {
				holder = []byte(w.turnToken())
			}
		}
		if err != nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return err
		}
		w.hasTurn = string(holder) == w.turnToken()
		if w.hasTurn {
			break
		}
		w.pause(wait/2 + rand.N(wait))
	}
	return w.catchUp()
}

func (r *replica) turnToken() string { return strconv.FormatInt(r.leaseID.Load(), 16) }

func (r *replica) yieldTurn() {
	_, _ = r.send(&proposal{[]etcd.Cmp{holds(r.turn(), r.turnToken())}, []etcd.Op{etcd.OpDelete(r.turn())}}) // the next poll tries again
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
	if large := len(data) > chunkBytes; large && !w.hasTurn || len(commits) == 0 {
		if err := w.regroup(large); err != nil {
			return false, refusal(err)
		}
		if current := *w.at.Load() == w.from; !current || len(commits) == 0 {
			return current, nil
		}
	}
	e, key := entry{from: w.from, to: w.from.next(commits[len(commits)-1].Revision), data: data}, w.log(commits[0].Revision)
	p := &proposal{[]etcd.Cmp{holds(w.head(), e.from), absent(w.turn())}, []etcd.Op{etcd.OpPut(w.head(), string(e.to))}}
	if w.hasTurn {
		p.ifs[1], p.thens = holds(w.turn(), w.turnToken()), append(p.thens, etcd.OpDelete(w.turn()))
	}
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
	w.hasTurn = false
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
	// It failed for the turn or the lead. The first request could still come after
	// the turn is free, so building again might commit the write twice.
	return false, uncertain(failure)
}
