package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
)

var services = []string{"berth.v1.InventoryService", "berth.v1.PlacementService"}

func fetch(t *testing.T, method, url, contentType, body string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", contentType)
	response, err := httpClient(t).Do(request)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(answer)
}

func TestPlainJSON(t *testing.T) {
	s := start(t, "")
	overGRPC(t, s).apply(put(node("a", 1)))
	url, work := s.url+"/berth.v1.PlacementService/Schedule", fmt.Sprintf(`"workload": {"manifests": [{"text": %q}]}`, pod("p", 1))
	for _, contentType := range []string{"application/json", "application/json; charset=utf-8", "application/json;charset=UTF-8"} {
		code, body := fetch(t, http.MethodPost, url, contentType, "{"+work+"}")
		equal(t, "status", code, http.StatusOK)
		var answer struct{ Decisions []map[string]any }
		must(t, json.Unmarshal([]byte(body), &answer))
		// A field that has its default value is there too.
		for field, want := range map[string]any{"pod": "default/p", "outcome": "OUTCOME_PLACED", "node": "a", "message": ""} {
			equal(t, field, answer.Decisions[0][field], want)
		}

		code, body = fetch(t, http.MethodPost, url, contentType, "{"+work+`, "candidates": ["b"]}`)
		if code != http.StatusBadRequest || !strings.Contains(body, "candidates") {
			t.Errorf("an unknown field gave %d %s, want a refusal that names it", code, body)
		}
	}
}

func TestReadyz(t *testing.T) {
	code, _ := fetch(t, http.MethodGet, start(t, "").url+"/readyz", "", "")
	equal(t, "status", code, http.StatusOK)
}

func TestHealth(t *testing.T) {
	health := healthv1.NewHealthClient(dialGRPC(t, start(t, "")))
	for _, service := range append([]string{""}, services...) {
		response, err := health.Check(t.Context(), &healthv1.HealthCheckRequest{Service: service})
		must(t, err)
		equal(t, service, response.Status, healthv1.HealthCheckResponse_SERVING)
	}
	_, err := health.Check(t.Context(), &healthv1.HealthCheckRequest{Service: "ghost"})
	refused(t, err, codes.NotFound)
}

func TestAHealthWatchDoesNotHoldUpStopping(t *testing.T) {
	s := start(t, "")
	stream, err := healthv1.NewHealthClient(dialGRPC(t, s)).Watch(t.Context(), &healthv1.HealthCheckRequest{})
	must(t, err)
	_, err = stream.Recv()
	must(t, err)
	s.stop()
	_, err = stream.Recv()
	refused(t, err, codes.Unavailable, "the server is stopping") // and not a connection cut when patience ran out
}

func TestReflection(t *testing.T) {
	stream, err := reflectionv1.NewServerReflectionClient(dialGRPC(t, start(t, ""))).ServerReflectionInfo(t.Context())
	must(t, err)
	for _, service := range services {
		must(t, stream.Send(&reflectionv1.ServerReflectionRequest{
			MessageRequest: &reflectionv1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service},
		}))
		response, err := stream.Recv()
		must(t, err)
		if len(response.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
			t.Errorf("%s is not described: %v", service, response)
		}
	}
}
