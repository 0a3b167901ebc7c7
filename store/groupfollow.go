package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
)

// entriesPerRead bounds an answer from etcd to 16 MiB.
const entriesPerRead = 32

// maxTrims is how often catching up starts again before that counts as trouble. A
// chunk that etcd has lost would otherwise be asked for without end.
const maxTrims = 5

// follow keeps the file current. The watch only wakes it, and it reads the log by
// key, so it loses nothing when a watch breaks or etcd compacts its own history.
func (r *replica) follow() {
	poll := time.NewTicker(r.poll)
	defer poll.Stop()
	wake := make(chan struct{}, 1)
	r.running.Go(func() { r.watch(wake) })
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-wake:
		case <-poll.C:
		}
		_ = r.catchUp() // it is in the status
	}
}

func (r *replica) watch(wake chan<- struct{}) {
	for ; r.ctx.Err() == nil; r.pause(r.poll) {
		for response := range r.client.Watch(etcd.WithRequireLeader(r.ctx), r.head(), etcd.WithPrefix()) { // with the queue
			if slices.ContainsFunc(response.Events, r.isNews) {
				signal(wake)
			}
		}
	}
}

// isNews passes over what this replica did itself, and those who join the queue.
func (r *replica) isNews(event *etcd.Event) bool {
	if key := string(event.Kv.Key); key != r.head() {
		return event.Type == etcd.EventTypeDelete && key != r.place() && r.writing.Load()
	}
	latest := head(event.Kv.Value)
	return latest != *r.at.Load() && latest != *r.proposed.Load()
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (r *replica) pause(d time.Duration) {
	ctx, cancel := context.WithTimeout(r.ctx, d)
	defer cancel()
	<-ctx.Done()
}

// catchUp copies every commit that was made before it was called, and sets the status.
func (r *replica) catchUp() error {
	r.copying.Lock()
	defer r.copying.Unlock()
	status, began := *r.status.Load(), time.Now()
	note, err := r.copyLocked()
	switch {
	case r.ctx.Err() != nil:
	case err != nil && status.Trouble == nil:
		r.logger.Warn("this replica is stale, and refuses writes", "error", err)
	case err == nil && status.Trouble != nil:
		r.logger.Info("this replica is current again")
	}
	status.Trouble = err
	if err == nil {
		status.Current, status.Note = began, note
	}
	r.status.Store(&status)
	signal(r.looked)
	return err
}

// copyLocked also returns the leader's note.
func (r *replica) copyLocked() (note []byte, err error) {
	var seen *front // with the goal
	for goal, trims := Revision(math.MaxUint64), 0; ; {
		at := *r.at.Load()
		results, err := r.do(
			etcd.OpGet(r.head()),
			etcd.OpGet(r.log(at.revision()+1), etcd.WithRange(r.log(math.MaxUint64)), etcd.WithLimit(entriesPerRead)),
			etcd.OpGet(r.election()+"/", etcd.WithFirstCreate()...),
			r.firstInQueue(),
		)
		if err != nil {
			return nil, err
		}
		if first, place := results[3].Kvs, r.place(); len(first) > 0 && string(first[0].Key) == place && !r.writing.Load() { // a request that timed out joined after all
			r.leaveQueue(place)
		}
		if seen == nil {
			seen = &front{ticketOf(results[3]), results[3].Header.Revision}
		}
		latest, entries := head(valueOf(results[0])), results[1].Kvs
		switch {
		case latest == at:
		case latest == "":
			return nil, fmt.Errorf("%w: etcd has no group at %s; if etcd has lost its data, restore the most recent replica's %s into an empty folder, and found the group again from that",
				errForeign, r.keys, fileName)
		case latest.group() != at.group():
			return nil, fmt.Errorf("%w: it belongs to another group than the one at %s; use an empty folder", errForeign, r.keys)
		case len(entries) > 0 && string(entries[0].Key) == r.log(at.revision()+1):
			err = r.copyEntriesLocked(results[1])
		default:
			err = r.copyCheckpointLocked()
		}
		if errors.Is(err, errTrimmed) && trims < maxTrims {
			trims++
		} else if err != nil {
			return nil, err
		}
		goal = min(goal, latest.revision())
		if r.at.Load().revision() >= goal {
			r.front.Store(seen)
			return valueOf(results[2]), nil
		}
	}
}

func (r *replica) divergedLocked() error {
	r.forked = true
	return fmt.Errorf("%w: its revision %d is not the group's, as happens when etcd is restored from a snapshot; keep it if its writes matter, and use an empty folder",
		errForeign, r.at.Load().revision())
}

func (r *replica) copyEntriesLocked(entries *etcd.GetResponse) error {
	var all []Commit
	at := *r.at.Load()
	for _, found := range entries.Kvs {
		e, err := decodeEntry(found.Value)
		if err != nil {
			return err
		} else if e.from != at {
			return r.divergedLocked()
		}
		commits, err := r.commitsOf(e)
		if err != nil {
			return err
		}
		all, at = append(all, commits...), e.to
		if e.stage != "" { // one of that size at a time
			break
		}
	}
	return r.arriveLocked(at, r.append(all, at))
}

// copyCheckpointLocked is for a replica that is behind what the log still has. It
// loses the history that it had.
func (r *replica) copyCheckpointLocked() error {
	e, err := r.readCheckpoint()
	if err != nil {
		return err
	} else if r.forked || e.to.revision() <= r.at.Load().revision() { // a fork may be the only copy of its writes
		return r.divergedLocked()
	}
	objects, err := r.commitsOf(e)
	if err != nil {
		return err
	}
	r.copied.Store(0)
	r.logger.Info("catching up from a checkpoint", "revision", e.to.revision())
	return r.arriveLocked(e.to, r.replace(objects[0], e.to))
}

// readCheckpoint returns the zero entry if there is none.
func (r *replica) readCheckpoint() (entry, error) {
	value, err := r.get(r.checkpoint())
	if err != nil || value == nil {
		return entry{}, err
	}
	return decodeEntry(value)
}

// arriveLocked takes the result of a write that was to bring the file to a head.
func (r *replica) arriveLocked(at head, failure error) error {
	if failure != nil { // the file knows whether it got there
		stored, err := r.meta(headKey)
		if err != nil || head(stored) != at {
			return failure
		}
	}
	r.at.Store(&at)
	select {
	case <-r.moved:
	default:
	}
	r.moved <- at.revision()
	return nil
}
