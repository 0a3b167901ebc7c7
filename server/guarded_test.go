package server

import (
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/berthproject/berth/server/internal/access"
)

func TestAMethodWithoutARightIsClosed(t *testing.T) {
	h := &handlers{Server: new(Server), guard: new(access.Guard)}
	_, err := h.admit(t.Context(), call{method: "/berth.v1.InventoryService/New"})
	if code, message := h.classify("", err); code != codes.PermissionDenied {
		t.Errorf("got %v (%s), want PermissionDenied", code, message)
	}
}
