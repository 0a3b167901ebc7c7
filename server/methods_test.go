package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/berthproject/berth/server/internal/dispatch"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/server/internal/transport"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// servedServices asks a running server for the names of its services.
func servedServices(t *testing.T) (names []protoreflect.FullName) {
	s, err := Open(Config{})
	must(t, err)
	listener := listen(t)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx, listener, nil) }()
	defer func() {
		stop()
		must(t, errors.Join(<-served, s.Close()))
	}()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	stream, err := reflectionv1.NewServerReflectionClient(conn).ServerReflectionInfo(ctx)
	must(t, err)
	must(t, stream.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}}))
	response, err := stream.Recv()
	must(t, err)
	for _, service := range response.GetListServicesResponse().GetService() {
		names = append(names, protoreflect.FullName(service.GetName()))
	}
	return names
}

// describedMethods returns, by path, the methods of the API and of whatever else is served.
func describedMethods(t *testing.T) map[string]protoreflect.MethodDescriptor {
	services := servedServices(t)
	protoregistry.GlobalFiles.RangeFilesByPackage("berth.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			services = append(services, file.Services().Get(i).FullName())
		}
		return true
	})
	methods := map[string]protoreflect.MethodDescriptor{}
	for _, name := range services {
		service, err := protoregistry.GlobalFiles.FindDescriptorByName(name)
		must(t, err)
		list := service.(protoreflect.ServiceDescriptor).Methods()
		for i := range list.Len() {
			methods[fmt.Sprintf("/%s/%s", name, list.Get(i).Name())] = list.Get(i)
		}
	}
	return methods
}

func TestEveryMethodHasOneRowThatFitsIt(t *testing.T) {
	described := describedMethods(t)
	for _, m := range new(Server).methods(nil) {
		want := described[m.Name]
		if want == nil {
			t.Errorf("%s has two rows, or is no method", m.Name)
			continue
		}
		delete(described, m.Name)
		ours := want.ParentFile().Package() == "berth.v1"
		if ours && (len(m.Rights) == 0 || m.Callers != dispatch.ClusterWide && m.Callers != dispatch.ByNamespace) {
			t.Errorf("%s needs no right", m.Name)
		}
		if m.Callers == dispatch.ByNamespace && (want.IsStreamingClient() || want.IsStreamingServer()) {
			t.Errorf("%s is open to confined callers, but nothing conceals a stream", m.Name)
		}
		if ours && !fits(m.Handler, want) {
			t.Errorf("%s has a handler with other messages or streams than its own", m.Name)
		}
	}
	for name := range described {
		t.Errorf("%s needs a row in methods.go", name)
	}
}

func fits(h transport.Handler, m protoreflect.MethodDescriptor) bool {
	request, _ := h.Request.(proto.Message)
	response, _ := h.Response.(proto.Message)
	return proto.MessageName(request) == m.Input().FullName() && proto.MessageName(response) == m.Output().FullName() &&
		h.ClientStreams == m.IsStreamingClient() && h.ServerStreams == m.IsStreamingServer()
}

func TestTheManualNamesTheMethodsThatTakeTurns(t *testing.T) {
	page, err := os.ReadFile("../docs/limits.md")
	must(t, err)
	lists := regexp.MustCompile(`These are heavy: ([^.]*)\.([^.]*) become heavy`).FindStringSubmatch(string(page))
	if lists == nil {
		t.Fatal("docs/limits.md does not list the heavy questions")
	}
	for _, m := range new(Server).methods(nil) {
		if m.Handler.Call == nil { // grpc-go's own
			continue
		}
		name := "`" + path.Base(m.Name) + "`"
		if strings.Contains(lists[1], name) != (m.Lane == traffic.Heavy) || strings.Contains(lists[2], name) != (m.Lane == traffic.Quick) {
			t.Errorf("docs/limits.md and methods.go differ on the lane of %s", name)
		}
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}
