package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
)

// Replicas that write at once would keep building on a head that is about to move, and a
// slow write would starve among quick ones. So they queue, and each builds when its turn
// comes. The queue is only good manners: no commit depends on it for being right.

// contention is how long a replica that has met another goes on queueing.
const contention = 250 * time.Millisecond

// front is the ticket of the first in the queue, or zero, at one of etcd's revisions. The
// file has every commit up to then.
type front struct{ ticket, asOf int64 }

func (r *replica) firstInQueue() etcd.Op { return etcd.OpGet(r.queue(), etcd.WithFirstCreate()...) }

func ticketOf(result *etcd.GetResponse) int64 {
	if len(result.Kvs) == 0 {
		return 0
	}
	return result.Kvs[0].CreateRevision
}

// place is this replica's key in the queue. It goes with its lease.
func (r *replica) place() string { return fmt.Sprintf("%s%x", r.queue(), r.leaseID.Load()) }

func (r *replica) leaveQueue(place string) {
	_, _ = r.do(etcd.OpDelete(place)) // the next poll tries again
}

// awaitTurn returns when this replica is first in the queue, and has caught up.
func (w *attempt) awaitTurn() error {
	ctx, cancel := context.WithTimeout(w.ctx, w.patience)
	defer cancel()
	for ticket := int64(0); ; {
		if seen := w.front.Load(); ticket == 0 || seen.asOf >= ticket && (seen.ticket == 0 || seen.ticket > ticket) {
			own, first, err := w.enqueue()
			switch {
			case err != nil:
				return err
			case own != 0 && own == first:
				return w.catchUp()
			case own != 0:
				w.contended = time.Now()
			}
			ticket = own
		}
		if ticket != 0 && w.front.Load().ticket == ticket {
			return nil
		}
		select {
		case <-w.looked: // follow does so at each poll too
			if trouble := w.status.Load().Trouble; trouble != nil {
				return trouble
			}
		case <-ctx.Done():
			return fmt.Errorf("other replicas kept the log busy for %v", w.patience)
		}
	}
}

// enqueue returns this replica's ticket, which is zero while it has no lease, and the first.
func (w *attempt) enqueue() (own, first int64, err error) {
	lease := etcd.LeaseID(w.leaseID.Load())
	if lease == 0 {
		return 0, 0, nil
	}
	w.queued = w.place()
	results, err := w.do(etcd.OpPut(w.queued, "", etcd.WithLease(lease)), etcd.OpGet(w.queued), w.firstInQueue())
	switch {
	case errors.Is(err, rpctypes.ErrLeaseNotFound):
		return 0, 0, nil
	case err != nil:
		return 0, 0, err
	}
	return ticketOf(results[1]), ticketOf(results[2]), nil
}
