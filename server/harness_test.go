package server_test

import (
	"context"
	"fmt"
	"net"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/testing/protocmp"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server"
)

// service is a server that listens on loopback.
type service struct {
	grpcAddress, url string
	stop             func() // returns once the store is closed
}

func start(t testing.TB, dir string) *service { return startWith(t, server.Config{DataDir: dir}) }

func startWith(t testing.TB, config server.Config) *service {
	t.Helper()
	s, err := server.Open(config)
	must(t, err)
	return serve(t, s)
}

func serve(t testing.TB, s *server.Server) *service {
	t.Helper()
	grpcListener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	httpListener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	// It outlives the test's context, so that clients can leave first.
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	served := make(chan error)
	go func() { served <- s.Serve(ctx, grpcListener, httpListener) }()
	stop := sync.OnceFunc(func() {
		cancel()
		must(t, <-served)
		must(t, s.Close())
	})
	t.Cleanup(stop)
	return &service{grpcListener.Addr().String(), "http://" + httpListener.Addr().String(), stop}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func refused(t *testing.T, err error, want codes.Code, mentions ...string) {
	t.Helper()
	code, message := statusOf(err)
	if code != want {
		t.Errorf("got %v (%s), want %v", code, message, want)
	}
	for _, mention := range mentions {
		if !strings.Contains(message, mention) {
			t.Errorf("%q does not mention %q", message, mention)
		}
	}
}

// refusedFor is refused for an error that has a reason.
func refusedFor(t *testing.T, err error, want codes.Code, reason berthv1.ErrorReason, mentions ...string) {
	t.Helper()
	refused(t, err, want, mentions...)
	equal(t, "reasons", reasonsOf(t, err), []string{"berth " + reason.String()})
}

func node(name string, cpus int) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "labels": {"name": %[1]q}},
		"status": {"allocatable": {"cpu": "%d", "memory": "16Gi", "pods": "110"}}}`, name, cpus)
}

// pod has more fields in its spec, each as JSON.
func pod(name string, cpus int, fields ...string) string {
	fields = append(fields, fmt.Sprintf(`"containers": [{"name": "app", "image": "app", "resources": {"requests": {"cpu": "%d"}}}]`, cpus))
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": {%s}}`, name, strings.Join(fields, ", "))
}

func documents(objects ...string) string { return strings.Join(objects, "\n---\n") }

func text(objects ...string) *berthv1.Manifest {
	return &berthv1.Manifest{Name: "test.yaml", Content: &berthv1.Manifest_Text{Text: documents(objects...)}}
}

func put(objects ...string) *berthv1.Change {
	return &berthv1.Change{Change: &berthv1.Change_Put{Put: text(objects...)}}
}

func ref(kind, name string) *berthv1.ObjectRef { return &berthv1.ObjectRef{Kind: kind, Name: name} }

func remove(kind, name string) *berthv1.Change {
	return &berthv1.Change{Change: &berthv1.Change_Delete{Delete: ref(kind, name)}}
}

func changes(list ...*berthv1.Change) []*berthv1.Change { return list }

func workload(objects ...string) *berthv1.Workload {
	return &berthv1.Workload{Manifests: []*berthv1.Manifest{text(objects...)}}
}

func nameOf(object *berthv1.Object) string { return object.Ref.Kind + "/" + object.Ref.Name }

func (c *client) apply(list ...*berthv1.Change) *berthv1.ApplyResponse {
	c.t.Helper()
	response, err := c.Apply(c.t.Context(), &berthv1.ApplyRequest{Changes: list, Actor: "ada"})
	must(c.t, err)
	return response
}

func (c *client) list(request *berthv1.ListRequest) *berthv1.ListResponse {
	c.t.Helper()
	response, err := c.List(c.t.Context(), request)
	must(c.t, err)
	return response
}

func (c *client) schedule(request *berthv1.ScheduleRequest) *berthv1.ScheduleResponse {
	c.t.Helper()
	response, err := c.Schedule(c.t.Context(), request)
	must(c.t, err)
	return response
}

// summary is a page as "2: Node/a Pod/p", beginning with its revision.
func summary(page *berthv1.ListResponse) string {
	line := fmt.Sprint(page.Revision, ":")
	for _, object := range page.Objects {
		line += " " + nameOf(object)
	}
	return line
}

// holds checks the summary of the latest revision.
func (c *client) holds(want string) {
	c.t.Helper()
	equal(c.t, "inventory", summary(c.list(&berthv1.ListRequest{})), want)
}

// outcomes gives each decision as its node or, if it has none, its outcome.
func outcomes(response *berthv1.ScheduleResponse) string {
	var words []string
	for _, d := range response.Decisions {
		word := d.Node
		if word == "" {
			word = strings.TrimPrefix(d.Outcome.String(), "OUTCOME_")
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func errorOf[Response any](_ Response, err error) error { return err }

// tagOf returns what comes before a field of one of Kubernetes' types in protobuf. The
// field must be a message, or a list of them.
func tagOf[Message any](name string) []byte {
	field, _ := reflect.TypeFor[Message]().FieldByName(name)
	var number protowire.Number
	if _, err := fmt.Sscanf(field.Tag.Get("protobuf"), "bytes,%d", &number); err != nil {
		panic(err)
	}
	return protowire.AppendTag(nil, number, protowire.BytesType)
}
