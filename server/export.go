package server

import (
	"cmp"
	"context"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (h *handlers) export(ctx context.Context, request *berthv1.ExportRequest, send func(*berthv1.ExportResponse) error) error {
	q, err := h.viewQuestion(ctx, request.GetView())
	if err != nil {
		return err
	}
	report := q.reportMessage()
	if request.GetRedact() { // warnings quote names
		report.Warnings = nil
	}
	for range q.snapshot.Expiries() {
		report.Warnings = append(report.Warnings, "reservations are left out, so the room that they hold is free in the export")
		break
	}
	parts := parts[*berthv1.Object]{send: func(objects []*berthv1.Object) error {
		defer func() { report = nil }()
		return send(&berthv1.ExportResponse{Revision: uint64(q.revision), Objects: objects, Report: report})
	}}
	for record, err := range q.snapshot.Export(request.GetRedact()) {
		object, errJSON := objectMessage(record)
		if err := cmp.Or(err, errJSON); err != nil {
			return err
		}
		if err := parts.add(object); err != nil {
			return err
		}
	}
	return parts.flush()
}
