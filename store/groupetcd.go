package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// chunkBytes keeps a request well under etcd's usual limit of 1.5 MiB.
const chunkBytes = 512 << 10

// proposal is a transaction in the making. None has more than a few operations,
// whatever it carries: etcd allows 128.
type proposal struct {
	ifs   []etcd.Cmp
	thens []etcd.Op
}

func absent(key string) etcd.Cmp { return etcd.Compare(etcd.CreateRevision(key), "=", 0) }

func holds[T ~string](key string, value T) etcd.Cmp {
	return etcd.Compare(etcd.Value(key), "=", string(value))
}

// ask makes one request of etcd.
func ask[T any](r *replica, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(r.ctx, r.request)
	defer cancel()
	var obstacle string
	response, err := request(context.WithValue(ctx, obstacleKey{}, &obstacle))
	switch endpoints := r.client.Endpoints; {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled): // not the caller's, and must not be taken for it
		err = fmt.Errorf("etcd at %s gave no answer in %v%s", strings.Join(endpoints(), ", "), r.request, obstacle)
	case status.Code(err) == codes.Unavailable: // gRPC's own, when the connection breaks under a request
		err = fmt.Errorf("etcd at %s was lost: %s", strings.Join(endpoints(), ", "), status.Convert(err).Message())
	}
	return response, err
}

type obstacleKey struct{}

// noteObstacle tells ask why a request found no connection, such as a certificate
// that is not trusted. etcd's client reports only the deadline.
func noteObstacle(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, response, conn, options...)
	if obstacle, asked := ctx.Value(obstacleKey{}).(*string); asked {
		if _, cause, found := strings.Cut(status.Convert(err).Message(), "latest balancer error"); found {
			*obstacle = cause
		}
	}
	return err
}

func (r *replica) send(p *proposal) (*etcd.TxnResponse, error) {
	return ask(r, func(ctx context.Context) (*etcd.TxnResponse, error) {
		return r.client.Txn(ctx).If(p.ifs...).Then(p.thens...).Commit()
	})
}

// do runs operations at one moment of etcd's.
func (r *replica) do(ops ...etcd.Op) ([]*etcd.GetResponse, error) {
	response, err := r.send(&proposal{thens: ops})
	if err != nil {
		return nil, err
	}
	results := make([]*etcd.GetResponse, len(ops))
	for i, result := range response.Responses {
		results[i] = (*etcd.GetResponse)(result.GetResponseRange())
	}
	return results, nil
}

// get returns nil if there is no such key. Unlike do, it works when etcd is over its quota.
func (r *replica) get(key string) ([]byte, error) {
	result, err := ask(r, func(ctx context.Context) (*etcd.GetResponse, error) { return r.client.Get(ctx, key) })
	if err != nil {
		return nil, err
	}
	return valueOf(result), nil
}

func valueOf(result *etcd.GetResponse) []byte {
	if len(result.Kvs) == 0 {
		return nil
	}
	return result.Kvs[0].Value
}

// session takes a lease, which lasts until it is closed or this replica is cut off.
func (r *replica) session() (*concurrency.Session, error) {
	lease, err := ask(r, func(ctx context.Context) (*etcd.LeaseGrantResponse, error) {
		return r.client.Grant(ctx, int64(r.lease))
	})
	if err != nil {
		return nil, err
	}
	return concurrency.NewSession(r.client, concurrency.WithLease(lease.ID), concurrency.WithTTL(r.lease))
}

// put adds an entry to a proposal. A large one is first staged, where nobody looks
// until the proposal is taken. Call release after that; if it never is, or this
// replica dies, the stage loses its owner and the leader deletes it.
func (r *replica) put(p *proposal, key string, e entry) (release func(), err error) {
	if len(e.data) <= chunkBytes {
		p.thens = append(p.thens, etcd.OpPut(key, e.encode()))
		return func() {}, nil
	}
	session, err := r.session()
	if err != nil {
		return nil, err
	}
	release = func() { _ = session.Close() } // else the lease runs out
	e.stage = string(newID())
	owned := holds(r.owner(e.stage), "staging")
	_, err = r.do(etcd.OpPut(r.owner(e.stage), "staging", etcd.WithLease(session.Lease())))
	for chunk := range slices.Chunk(e.data, chunkBytes) {
		if err == nil {
			_, err = r.send(&proposal{[]etcd.Cmp{owned}, []etcd.Op{etcd.OpPut(r.chunk(e.stage, e.chunks), string(chunk))}})
			e.chunks++
		}
	}
	if errors.Is(err, rpctypes.ErrNoSpace) {
		// A full etcd has no leader of ours to do this, and compaction frees only what
		// has been deleted. It takes a plain deletion, though no transaction.
		_, _ = ask(r, func(ctx context.Context) (*etcd.DeleteResponse, error) {
			return r.client.Delete(ctx, r.stage(e.stage), etcd.WithPrefix())
		})
	}
	if err != nil {
		release()
		return nil, err
	}
	e.data = nil
	p.ifs, p.thens = append(p.ifs, owned), append(p.thens, etcd.OpPut(key, e.encode()), etcd.OpPut(r.owner(e.stage), key))
	return release, nil
}

// errTrimmed is for a stage that was deleted while it was being read.
var errTrimmed = errors.New("the group's log was trimmed while this replica read it")

// commitsOf fetches and decodes an entry's stream.
func (r *replica) commitsOf(e entry) (commits []Commit, err error) {
	chunks := []io.Reader{bytes.NewReader(e.data)}
	r.copied.Add(int64(len(e.data) + e.chunks*chunkBytes))
	for n := range e.chunks {
		chunk, err := r.get(r.chunk(e.stage, n))
		if err != nil {
			return nil, err
		} else if chunk == nil {
			return nil, errTrimmed
		}
		chunks = append(chunks, bytes.NewReader(chunk))
	}
	for stream := io.MultiReader(chunks...); ; {
		commit, err := readCommit(stream)
		if errors.Is(err, io.EOF) {
			return commits, nil
		} else if err != nil {
			return nil, fmt.Errorf("the group's entry for revision %d cannot be read: %w", e.to.revision(), err)
		}
		commits = append(commits, commit)
	}
}
