//go:build etcd

package store_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"

	"github.com/berthproject/berth/store"
)

// listener is a log that listens for some words.
type listener struct {
	words string
	heard atomic.Bool
}

func (l *listener) Write(line []byte) (int, error) {
	l.heard.CompareAndSwap(false, strings.Contains(string(line), l.words))
	return len(line), nil
}

func TestEtcdIsCompactedOnlyIfTheGroupIsAloneInIt(t *testing.T) {
	c, warning := startEtcd(t), &listener{words: "not being compacted"}
	options := store.Options{Group: store.Compacting(*c.options().Group)}
	options.Group.Logger = slog.New(slog.NewTextHandler(warning, nil))
	foreign, err := c.Put(t.Context(), "/registry/a", "another program's")
	must(t, err)
	compacted := func() bool {
		_, err := c.Get(t.Context(), "/registry/a", etcd.WithRev(foreign.Header.Revision))
		return errors.Is(err, rpctypes.ErrCompacted)
	}
	log, made := openWith(t, t.TempDir(), options), 0
	writeUntil := func(what string, holds func() bool) {
		eventually(t, what, func() bool {
			must(t, increment(log, 0))
			made++
			return holds()
		})
	}
	writeUntil("it warns", warning.heard.Load)
	if compacted() {
		t.Fatal("another program's history is gone")
	}
	_, err = c.Delete(t.Context(), "/registry/a")
	must(t, err)
	writeUntil("it compacts", compacted)
	counts(t, openWith(t, t.TempDir(), options), made)
}

func TestAReplicaSignsInToEtcd(t *testing.T) {
	c, ctx, dir := startEtcd(t, "--bcrypt-cost=4"), t.Context(), t.TempDir()
	done := func(_ any, err error) { must(t, err) }
	for _, name := range []string{"root", "berth"} {
		done(c.UserAdd(ctx, name, name+"'s password"))
		done(c.RoleAdd(ctx, name))
		done(c.UserGrantRole(ctx, name, name))
	}
	done(c.RoleGrantPermission(ctx, "berth", "/berth/", etcd.GetPrefixRangeEnd("/berth/"), etcd.PermissionType(etcd.PermReadWrite)))
	done(c.AuthEnable(ctx))

	options := c.options()
	for _, user := range []string{"", "berth"} {
		options.Group.User, options.Group.Password = user, "a guess"
		if _, err := store.Open(t.TempDir(), options); err == nil || !strings.Contains(err.Error(), "user") || strings.Contains(err.Error(), "guess") {
			t.Errorf("as %q: got %v, want etcd's refusal", user, err)
		}
	}
	options.Group.Password = "berth's password"
	log, other := openWith(t, dir, options), openWith(t, t.TempDir(), options)
	must(t, errors.Join(increment(log, 1<<20), increment(other, 0), log.Close()))

	c.kill()
	log = openWith(t, dir, store.Options{Group: store.Impatient(*options.Group)}) // it needs no etcd to start
	c.start()                                                                     // which has forgotten its tokens
	counts(t, log, 2)
	counts(t, other, 2)
}
