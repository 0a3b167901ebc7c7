package store

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	etcd "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
)

// term is a stretch in which this replica leads or, if ctx is nil, does not.
type term struct {
	ctx   context.Context
	end   context.CancelFunc
	fence etcd.Cmp // holds for as long as etcd agrees

	rounds int // of upkeep, so far

	over chan struct{} // closed when the next term begins
}

func (r *replica) Lead(ctx context.Context) (context.Context, error) {
	for {
		t := r.term.Load()
		if t.ctx != nil && t.ctx.Err() == nil {
			// A child of the term, so that it has ended by the time that the term has.
			leading, cancel := context.WithCancel(t.ctx)
			stop := context.AfterFunc(ctx, cancel)
			context.AfterFunc(leading, func() { stop() })
			return leading, nil
		}
		select {
		case <-t.over:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *replica) Announce(note []byte) { r.note.Store(&note) }

// succeed replaces a term, unless that has been done.
func (r *replica) succeed(old *term, next *term) {
	if old.end != nil {
		old.end()
	}
	next.over = make(chan struct{})
	if r.term.CompareAndSwap(old, next) {
		close(old.over)
	}
}

// confirm ends a term if etcd says that it is over.
func (r *replica) confirm(t *term) error {
	if t.ctx == nil {
		return nil
	}
	response, err := r.send(&proposal{ifs: []etcd.Cmp{t.fence}})
	if err != nil {
		return refusal(err)
	} else if !response.Succeeded {
		r.succeed(t, &term{})
	}
	return nil
}

// campaign keeps a lease, and stands for election with it.
func (r *replica) campaign() {
	for ; r.ctx.Err() == nil; r.pause(r.poll) {
		session, err := r.session()
		if err != nil {
			continue // the status has the cause
		}
		r.leaseID.Store(int64(session.Lease()))
		ctx, cancel := context.WithCancel(r.ctx)
		context.AfterFunc(session.Ctx(), cancel)
		election := concurrency.NewElection(session, r.election())
		// One that has left the group, or cannot keep its copy, would lead nobody.
		if r.status.Load().Trouble == nil && election.Campaign(ctx, "") == nil {
			r.lead(&term{ctx: ctx, end: cancel, fence: etcd.Compare(etcd.CreateRevision(election.Key()), "=", election.Rev())}, election)
		}
		cancel()
		r.leaseID.Store(0)
		_ = session.Close() // else the lease runs out
	}
}

func (r *replica) lead(t *term, election *concurrency.Election) {
	if r.catchUp() != nil {
		return
	}
	r.logger.Info("this replica leads")
	r.succeed(r.term.Load(), t)
	var announced []byte
	for r.confirm(t) == nil && t.ctx.Err() == nil && r.status.Load().Trouble == nil {
		if note := *r.note.Load(); !bytes.Equal(note, announced) && election.Proclaim(t.ctx, string(note)) == nil {
			announced = note
		}
		if err := errors.Join(r.tidy(t), r.compact()); err != nil && t.ctx.Err() == nil {
			r.logger.Warn("the group's log could not be trimmed", "error", err)
		}
		r.pause(r.poll)
	}
	r.succeed(t, &term{})
	r.logger.Info("this replica no longer leads")
}

// tidy keeps the group's use of etcd bounded: to one checkpoint, and the log since
// the one before, which spares a replica that was briefly away the loss of its history.
func (r *replica) tidy(t *term) error {
	last, err := r.readCheckpoint()
	if err != nil {
		return err
	}
	// A checkpoint is not worth making for less than its own size.
	size, revisions := int64(last.chunks)*chunkBytes, r.at.Load().revision()-min(last.to.revision(), r.at.Load().revision())
	if revisions >= max(r.checkpointRevisions, Revision(size>>10)) || revisions > 0 && r.copied.Load() >= max(r.checkpointBytes, size) {
		if err := r.makeCheckpoint(t, last); err != nil {
			return err
		}
	}
	// Even for their keys alone, etcd reads every chunk.
	if t.rounds++; t.rounds%roundsPerDrop != 1 {
		return nil
	}
	return r.dropStages()
}

const roundsPerDrop = 30

func (r *replica) makeCheckpoint(t *term, last entry) error {
	data, at, err := r.allObjects()
	if err != nil {
		return err
	}
	p := &proposal{[]etcd.Cmp{t.fence}, []etcd.Op{etcd.OpDelete(r.log(0), etcd.WithRange(r.log(last.to.revision()+1)))}}
	if last.stage != "" {
		p.thens = append(p.thens, etcd.OpDelete(r.owner(last.stage)))
	}
	release, err := r.put(p, r.checkpoint(), entry{to: at, data: data})
	if err != nil {
		return err
	}
	defer release()
	if _, err = r.send(p); err == nil {
		r.copied.Store(0)
	}
	return err
}

// allObjects returns the file's objects as a stream, and its head.
func (r *replica) allObjects() (data []byte, at head, err error) {
	var objects []Object
	r.copying.Lock()
	revision, err := r.Load(func(page []Object) error { objects = append(objects, page...); return nil })
	if known := r.at.Load(); known != nil {
		at = *known
	}
	r.copying.Unlock()
	var stream bytes.Buffer
	if err == nil {
		err = writeObjects(&stream, revision, slices.Values(objects))
	}
	return stream.Bytes(), at, err
}

// dropStages deletes the stages that were abandoned, or whose entries are gone. One
// that is unused never comes into use, so any replica could do this at any time.
func (r *replica) dropStages() error {
	results, err := r.do(
		etcd.OpGet(r.stages(), etcd.WithPrefix(), etcd.WithKeysOnly()),
		etcd.OpGet(r.owner(""), etcd.WithPrefix()),
		etcd.OpGet(r.log(0), etcd.WithRange(r.log(math.MaxUint64)), etcd.WithLimit(1), etcd.WithKeysOnly()),
	)
	if err != nil {
		return err
	}
	oldest := r.log(math.MaxUint64)
	for _, first := range results[2].Kvs {
		oldest = string(first.Key)
	}
	keep := map[string]bool{}
	for _, owner := range results[1].Kvs {
		key := string(owner.Value)
		trimmed := r.log(0) <= key && key < oldest
		keep[strings.TrimPrefix(string(owner.Key), r.owner(""))] = !trimmed
	}
	for _, chunk := range results[0].Kvs {
		if id, _, _ := strings.Cut(strings.TrimPrefix(string(chunk.Key), r.stages()), "/"); !keep[id] {
			keep[id] = true
			if _, err := r.do(etcd.OpDelete(r.stage(id), etcd.WithPrefix()), etcd.OpDelete(r.owner(id))); err != nil {
				return err
			}
		}
	}
	return nil
}
