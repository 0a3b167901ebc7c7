package server_test

import (
	"context"
	"log/slog"
	"net/http"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

func TestErrorsAreTheSameOnEveryTransport(t *testing.T) {
	p := workload(pod("p", 1))
	replicas := func(n int32) *berthv1.Workload { return &berthv1.Workload{Manifests: p.Manifests, Replicas: &n} }
	garbage := &berthv1.Manifest{Content: &berthv1.Manifest_Protobuf{Protobuf: &berthv1.EncodedObject{Kind: "Pod", Data: []byte{0xff}}}}
	cases := map[string]struct {
		request any
		want    codes.Code
	}{
		"an empty change":       {&berthv1.ApplyRequest{Changes: changes(&berthv1.Change{})}, codes.InvalidArgument},
		"text that is not YAML": {&berthv1.ApplyRequest{Changes: changes(put("a: [}"))}, codes.InvalidArgument},
		"a stale revision":      {&berthv1.ApplyRequest{ExpectedRevision: new(uint64(7))}, codes.Aborted},
		"an endless actor":      {&berthv1.ApplyRequest{Actor: string(make([]byte, 2000))}, codes.ResourceExhausted},
		"no ref":                {&berthv1.GetRequest{}, codes.InvalidArgument},
		"a missing object":      {&berthv1.GetRequest{Ref: ref("Node", "ghost")}, codes.NotFound},
		"an unknown kind":       {&berthv1.ListRequest{Kind: "Secret"}, codes.InvalidArgument},
		"a made-up token":       {&berthv1.ListRequest{PageToken: "next"}, codes.InvalidArgument},
		"listing the future":    {&berthv1.ListRequest{Revision: 7}, codes.OutOfRange},
		"watching the future":   {&berthv1.WatchRequest{AfterRevision: 7}, codes.OutOfRange},
		"asking the future":     {&berthv1.ScheduleRequest{Workload: p, View: &berthv1.View{Revision: 7}}, codes.OutOfRange},
		"no workload":           {&berthv1.ScheduleRequest{}, codes.InvalidArgument},
		"an empty manifest":     {&berthv1.ScheduleRequest{Workload: &berthv1.Workload{Manifests: []*berthv1.Manifest{{}}}}, codes.InvalidArgument},
		"bad protobuf":          {&berthv1.ScheduleRequest{Workload: &berthv1.Workload{Manifests: []*berthv1.Manifest{garbage}}}, codes.InvalidArgument},
		"a missing workload":    {&berthv1.ScheduleRequest{Workload: &berthv1.Workload{Objects: []*berthv1.ObjectRef{ref("deploy", "ghost")}}}, codes.NotFound},
		"negative replicas":     {&berthv1.ScheduleRequest{Workload: replicas(-1)}, codes.InvalidArgument},
		"too many replicas":     {&berthv1.ScheduleRequest{Workload: replicas(1 << 30)}, codes.ResourceExhausted},
		"too many holds":        {&berthv1.ScheduleRequest{Workload: replicas(1001), Reserve: &berthv1.Reserve{}}, codes.ResourceExhausted},
		"an endless quantity":   {&berthv1.ApplyRequest{Changes: changes(put(pod("p", 1, `"overhead": {"cpu": "1e999"}`)))}, codes.ResourceExhausted},
		"an unknown profile":    {&berthv1.ExplainRequest{Workload: p, Profile: "ghost"}, codes.InvalidArgument},
	}
	s := start(t, t.TempDir())
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			_, wantMessage := statusOf(overGRPC(t, s).send(c.request))
			var wantReasons []string
			if c.want == codes.ResourceExhausted {
				wantReasons = []string{"berth ERROR_REASON_OVER_LIMIT"}
			}
			for transport, dial := range transports {
				err := dial(t, s).send(c.request)
				code, message := statusOf(err)
				equal(t, transport+" reasons", reasonsOf(t, err), wantReasons)
				equal(t, transport+" code", code, c.want)
				equal(t, transport+" message", message, wantMessage)
			}
		})
	}
}

// send calls the method that takes a request.
func (c *client) send(request any) (err error) {
	switch ctx := c.t.Context(); r := request.(type) {
	case *berthv1.ApplyRequest:
		_, err = c.Apply(ctx, r)
	case *berthv1.GetRequest:
		_, err = c.Get(ctx, r)
	case *berthv1.ListRequest:
		_, err = c.List(ctx, r)
	case *berthv1.WatchRequest:
		_, err = c.Watch(ctx, r)()
	case *berthv1.ScheduleRequest:
		_, err = c.Schedule(ctx, r)
	case *berthv1.ExplainRequest:
		_, err = c.Explain(ctx, r)
	}
	return err
}

func TestAnUnansweredReviewHasItsReason(t *testing.T) {
	down := clusterOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	s := startWith(t, server.Config{Cluster: down, Access: &server.Access{TokenReview: true, AccessReview: true}, Logger: slog.New(slog.DiscardHandler)})
	withToken := connect.WithInterceptors(connect.UnaryInterceptorFunc(func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
			request.Header().Set("Authorization", "Bearer ada")
			return next(ctx, request)
		}
	}))
	for _, c := range []*client{overGRPC(t, s), overHTTP(withToken)(t, s)} {
		refusedFor(t, errorOf(c.List(as(t, "ada"), &berthv1.ListRequest{})), codes.Unavailable, berthv1.ErrorReason_ERROR_REASON_NO_REVIEW)
	}
}

func TestAnInventoryInMemoryHasNoPast(t *testing.T) {
	c := overGRPC(t, start(t, ""))
	c.apply(put(node("a", 1)))
	c.apply(put(node("b", 1)))
	refused(t, c.send(&berthv1.ListRequest{Revision: 1}), codes.OutOfRange)
}
