package dispatch

import (
	"context"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/telemetry"
)

func TestAMethodWithoutTermsIsClosed(t *testing.T) {
	recorder, err := telemetry.New(nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	d := &Dispatcher{Guard: new(access.Guard), Recorder: recorder}
	call := Call{Method: "/berth.v1.InventoryService/New"}
	_, errAdmit := d.Admit(t.Context(), call)
	errRun := d.Run(t.Context(), call, func(context.Context) error { return nil })
	if status.Code(errAdmit) != codes.PermissionDenied || status.Code(errRun) != codes.PermissionDenied {
		t.Errorf("got %v and %v, want PermissionDenied", errAdmit, errRun)
	}
}
