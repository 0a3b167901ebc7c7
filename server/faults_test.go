package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/proto/berth/v1/berthv1connect"
	"github.com/berthproject/berth/server"
	"github.com/berthproject/berth/store"
)

// faultyLog is at revision 2. Its past is whatever a function gives, and so is the
// error of each write.
type faultyLog struct {
	store.Log
	fail func() (store.Commit, error)
}

func (faultyLog) Load(func([]store.Object) error) (store.Revision, error) { return 2, nil }

func (l faultyLog) Read(_, _ store.Revision) iter.Seq2[store.Commit, error] {
	return func(yield func(store.Commit, error) bool) { yield(l.fail()) }
}

func (l faultyLog) Write(func(store.Revision) ([]store.Commit, error)) error {
	return errorOf(l.fail())
}

// startFaulty returns the server's log too, to be read once it has stopped.
func startFaulty(t *testing.T, fail func() (store.Commit, error)) (*service, *bytes.Buffer) {
	logged := new(bytes.Buffer)
	s, err := server.OpenOn(faultyLog{store.Discard, fail}, server.Config{Logger: slog.New(slog.NewTextHandler(logged, nil))})
	must(t, err)
	return serve(t, s), logged
}

const privateCause = "a private detail"

// expectFaults stops the server, and checks that only its log has the cause of each error.
func expectFaults(t *testing.T, s *service, logged *bytes.Buffer, failures []error) {
	t.Helper()
	for _, err := range failures {
		if code, message := statusOf(err); code != codes.Internal || strings.Contains(message, privateCause) {
			t.Errorf("got %v, want a bare Internal", err)
		}
	}
	s.stop()
	if got := strings.Count(logged.String(), privateCause); got != len(failures) {
		t.Errorf("the cause was logged %d times, want %d:\n%s", got, len(failures), logged)
	}
}

func TestAFaultIsLoggedAndNotShown(t *testing.T) {
	for name, fail := range map[string]func() (store.Commit, error){
		"error": func() (store.Commit, error) { return store.Commit{}, errors.New(privateCause) },
		"panic": func() (store.Commit, error) { panic(privateCause) },
	} {
		t.Run(name, func(t *testing.T) {
			s, logged := startFaulty(t, fail)
			var failures []error
			for _, dial := range transports {
				failures = append(failures, dial(t, s).send(&berthv1.ListRequest{Revision: 1}), dial(t, s).send(&berthv1.WatchRequest{}))
			}
			expectFaults(t, s, logged, failures)
		})
	}
}

// The engine meets the bad record in the middle of a question that is in order.
func TestAFaultInTheEngineIsNotTheCallers(t *testing.T) {
	s, logged := startFaulty(t, func() (store.Commit, error) {
		spoilt := store.Change{Object: store.Object{Key: "Node/" + privateCause}, Previous: store.Version{Data: []byte{0xff}}}
		return store.Commit{Revision: 2, Changes: []store.Change{spoilt}}, nil
	})
	request := &berthv1.BlameRequest{Workload: workload(pod("p", 1))}
	expectFaults(t, s, logged, []error{
		errorOf(overGRPC(t, s).historian().Blame(t.Context(), request)),
		errorOf(berthv1connect.NewHistoryServiceClient(httpClient(t), s.url).Blame(t.Context(), request)),
	})
}

func TestAFailedWriteHasItsReason(t *testing.T) {
	for cause, want := range map[error]struct {
		code   codes.Code
		reason berthv1.ErrorReason
	}{
		store.ErrFull:        {codes.ResourceExhausted, berthv1.ErrorReason_ERROR_REASON_STORE_FULL},
		store.ErrUnavailable: {codes.Unavailable, berthv1.ErrorReason_ERROR_REASON_REPLICA_CUT_OFF},
		store.ErrUncertain:   {codes.Unavailable, berthv1.ErrorReason_ERROR_REASON_WRITE_UNCERTAIN},
	} {
		t.Run(want.reason.String(), func(t *testing.T) {
			s, _ := startFaulty(t, func() (store.Commit, error) { return store.Commit{}, fmt.Errorf("%w: as a test", cause) })
			for _, dial := range transports {
				refusedFor(t, dial(t, s).send(&berthv1.ApplyRequest{Changes: changes(put(node("a", 1)))}), want.code, want.reason, cause.Error())
			}
		})
	}
}
