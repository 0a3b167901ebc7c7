package server

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/grpc/codes"
)

func guardedHandlers(t *testing.T) *handlers {
	tokens := filepath.Join(t.TempDir(), "tokens.csv")
	if err := os.WriteFile(tokens, []byte("admin,ada,,platform\nreader,auditor"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := new(Server)
	if err := s.openAccess(Config{Access: &Access{TokenFile: tokens, PolicyFile: "../examples/access/policy.yaml"}}); err != nil {
		t.Fatal(err)
	}
	return &handlers{Server: s, guard: s.access}
}

func TestAGuardedPathNeedsItsRight(t *testing.T) {
	handler := guardedHandlers(t).guarded(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for authorization, want := range map[string]int{"": 401, "Bearer reader": 403, "Bearer admin": 200} {
		request, response := httptest.NewRequest(http.MethodGet, "/debug/pprof/heap", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", authorization)
		if handler.ServeHTTP(response, request); response.Code != want {
			t.Errorf("with %q: %d, want %d", authorization, response.Code, want)
		}
	}
}

func TestAMethodWithoutARightIsClosed(t *testing.T) {
	h := guardedHandlers(t)
	err := h.pass(t.Context(), call{method: "/berth.v1.InventoryService/New", header: func(string) string { return "Bearer admin" }}, nil)
	if code, message := h.classify("", err); code != codes.PermissionDenied {
		t.Errorf("got %v (%s), want PermissionDenied", code, message)
	}
}
