//go:build etcd

package store_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/berthproject/berth/internal/loopback"
	"github.com/berthproject/berth/store"
)

// cluster is a real etcd, from PATH, on loopback.
type cluster struct {
	t       *testing.T
	address string
	args    []string
	process *exec.Cmd
	*etcd.Client
}

func startEtcd(t *testing.T, args ...string) *cluster {
	addresses, err := loopback.Addresses(2)
	must(t, err)
	c := &cluster{t: t, address: addresses[0]}
	url, peer := "http://"+c.address, "http://"+addresses[1]
	args = append(args, "--data-dir", t.TempDir(), "--listen-client-urls", url, "--advertise-client-urls", url, "--listen-peer-urls", peer,
		"--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer, "--heartbeat-interval=20", "--election-timeout=200")
	c.args = args
	redial := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1, MaxDelay: 20 * time.Millisecond}, MinConnectTimeout: time.Minute}
	c.Client, err = etcd.New(etcd.Config{Endpoints: []string{c.address}, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithConnectParams(redial)}})
	must(t, err)
	t.Cleanup(func() { c.Close(); c.kill() })
	c.start()
	return c
}

func (c *cluster) start() {
	c.process = exec.Command("etcd", c.args...)
	must(c.t, c.process.Start())
	eventually(c.t, "etcd answers", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Second)
		defer cancel()
		_, err := c.Get(ctx, "ready")
		return err == nil || errors.Is(err, rpctypes.ErrUserEmpty)
	})
}

func (c *cluster) kill() {
	if c.process.Process != nil {
		_, _ = c.process.Process.Kill(), c.process.Wait()
	}
}

// keys returns the keys with a prefix.
func (c *cluster) keys(prefix string) (keys []string) {
	found, err := c.Get(c.t.Context(), prefix, etcd.WithPrefix(), etcd.WithKeysOnly())
	must(c.t, err)
	for _, kv := range found.Kvs {
		keys = append(keys, string(kv.Key))
	}
	return keys
}

func (c *cluster) options() store.Options { return through(c.address) }

func through(address string) store.Options {
	return store.Options{Group: store.Hurried(store.Group{Endpoints: []string{address}, Logger: slog.New(slog.DiscardHandler)}, 10)}
}

func openWith(t *testing.T, dir string, options store.Options) store.Log {
	t.Helper()
	log, err := store.Open(dir, options)
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	return log
}

// eventually waits for what other processes do in their own time.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

// wire is a way to etcd on which an answer can be lost.
type wire struct {
	address string
	// loseAnswer, once set, breaks the connection that next carries a request with
	// the word "marked" in it, after etcd has had time to act on it.
	loseAnswer atomic.Bool
}

func (c *cluster) wire() *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(c.t, err)
	c.t.Cleanup(func() { listener.Close() })
	w := &wire{address: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", c.address)
			if err != nil {
				near.Close()
				continue
			}
			var deaf atomic.Bool
			hangUp := sync.OnceFunc(func() { near.Close(); far.Close() })
			go relay(far, near, hangUp, func(request []byte) bool {
				if marked(request) && w.loseAnswer.CompareAndSwap(true, false) {
					deaf.Store(true)
					time.AfterFunc(500*time.Millisecond, hangUp)
				}
				return true
			})
			go relay(near, far, hangUp, func([]byte) bool { return !deaf.Load() })
		}
	}()
	return w
}

func relay(to io.Writer, from io.Reader, hangUp func(), passes func([]byte) bool) {
	defer hangUp()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err == nil && passes(buffer[:n]) {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
