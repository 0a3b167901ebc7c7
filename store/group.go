package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// Group says where replicas share a log. An empty folder joins the group, or founds
// it. One that a single server wrote can only found it.
type Group struct {
	// Endpoints are etcd's, as HOST:PORT.
	Endpoints []string
	// TLS is nil for plaintext.
	TLS *tls.Config
	// User, unless empty, signs in to etcd with Password.
	User, Password string
	// Prefix begins each of the group's keys. Empty means "/berth/".
	Prefix string
	// Logger hears of lost contact and of leadership. Nil means slog's default.
	Logger *slog.Logger

	pace pace // tests set it
}

// pace is how often a replica does things, and how long it waits.
type pace struct {
	poll     time.Duration // between checks that it is current, and the leader's rounds of upkeep
	request  time.Duration // for one answer from etcd
	patience time.Duration // for other replicas to let a write in
	lease    int           // seconds until a dead replica loses its turn and the lead
	// The leader makes a checkpoint after this many revisions, or bytes of them.
	checkpointRevisions Revision
	checkpointBytes     int64
	compaction          time.Duration // for which etcd keeps its own history
}

var usualPace = pace{
	poll: time.Second, request: 3 * time.Second, patience: 30 * time.Second, lease: 5,
	checkpointRevisions: 20_000, checkpointBytes: 64 << 20, compaction: time.Minute,
}

// replica is a Log that is decided in etcd and read from a local copy.
type replica struct {
	*file
	keys
	pace
	client *etcd.Client
	logger *slog.Logger

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup

	copying sync.Mutex           // held to bring the file forward
	forked  bool                 // the file has revisions that the group lacks; guarded by copying
	at      atomic.Pointer[head] // where the file is
	copied  atomic.Int64         // bytes, since the last checkpoint that it made or saw
	moved   chan Revision
	status  atomic.Pointer[Status]

	writing   atomic.Bool
	proposed  atomic.Pointer[head] // the last that a Write tried for
	contended time.Time            // when a Write last met another replica's
	front     atomic.Pointer[front]
	looked    chan struct{} // signalled after each catchUp

	past past // the leader's

	leaseID atomic.Int64 // zero while it has none
	term    atomic.Pointer[term]
	note    atomic.Pointer[[]byte]
}

func join(f *file, at head, group Group) (_ *replica, err error) {
	r := &replica{
		file: f, keys: keys(strings.TrimSuffix(cmp.Or(group.Prefix, "/berth"), "/") + "/"), pace: cmp.Or(group.pace, usualPace),
		logger: cmp.Or(group.Logger, slog.Default()), moved: make(chan Revision, 1), looked: make(chan struct{}, 1),
	}
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = r.poll/10, r.poll // gRPC would come to wait two minutes
	r.client, err = etcd.New(etcd.Config{
		Endpoints: group.Endpoints, TLS: group.TLS, Logger: zap.NewNop(),
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: r.request,
		DialOptions: append(signingIn(group.User, group.Password),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: r.request}), grpc.WithChainUnaryInterceptor(noteObstacle),
		),
	})
	if err != nil {
		return nil, fmt.Errorf("etcd: %w", err)
	}
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.status.Store(&Status{Shared: true, Current: time.Now()})
	r.term.Store(&term{over: make(chan struct{})})
	r.note.Store(new([]byte))
	r.proposed.Store(new(head))
	r.front.Store(new(front))
	if at == "" {
		at, err = r.enrol()
	}
	if r.at.Store(&at); err == nil {
		// A member can serve what it has without etcd, but not from a group that disowns it.
		if trouble := r.catchUp(); errors.Is(trouble, errForeign) {
			err = trouble
		}
	}
	if err != nil {
		r.stop()
		_ = r.client.Close() // it reports its own cancellation
		return nil, err
	}
	r.running.Go(r.follow)
	r.running.Go(r.campaign)
	return r, nil
}

var errForeign = errors.New("the folder is not a copy of this group's log")

// enrol makes a file that has no group a member, and returns its head. The group is
// named after its founder's file, which therefore knows it again if it dies here.
func (r *replica) enrol() (head, error) {
	latest, errLatest := r.latest()
	id, errID := r.meta(idKey)
	if err := cmp.Or(errLatest, errID); err != nil {
		return "", err
	}
	own := firstHead(id, latest)
	found, err := r.get(r.head())
	if err == nil && found == nil {
		found, err = r.found(own)
	}
	if err != nil {
		return "", fmt.Errorf("a replica needs etcd the first time that it starts: %w", err)
	}
	switch group := head(found).group(); {
	case latest == 0:
		own = firstHead(group, 0)
	case group != id:
		return "", fmt.Errorf("%w: it has revisions of its own, and there is already a group at %s; use an empty folder, or another prefix", errForeign, r.keys)
	}
	return own, r.update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(headKey, []byte(own)) })
}

// found creates the group unless another replica just has, and returns its head.
func (r *replica) found(at head) ([]byte, error) {
	p := &proposal{ifs: []etcd.Cmp{absent(r.head())}, thens: []etcd.Op{etcd.OpPut(r.head(), string(at))}}
	if at.revision() > 0 {
		data, _, err := r.allObjects()
		if err != nil {
			return nil, err
		}
		release, err := r.put(p, r.checkpoint(), entry{to: at, data: data})
		if err != nil {
			return nil, err
		}
		defer release()
	}
	if _, err := r.send(p); err != nil {
		return nil, err
	}
	return r.get(r.head())
}

func (r *replica) Moved() <-chan Revision { return r.moved }

func (r *replica) Status() Status {
	status := *r.status.Load()
	status.Leads = r.term.Load().ctx != nil
	return status
}

// Close gives up the lead, so that another need not wait for the lease to run out.
func (r *replica) Close() error {
	r.stop()
	abandon := time.AfterFunc(r.request, func() { _ = r.client.Close() }) // etcd may be down
	r.running.Wait()
	if abandon.Stop() {
		_ = r.client.Close() // it reports its own cancellation
	}
	return r.file.Close()
}
