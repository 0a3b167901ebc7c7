// Package webhook is the berth-webhook program: the API server's admission reviews on one
// side, and a Berth server's gate on the other. In any doubt it admits.
package webhook

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// What becomes of a review.
const (
	skipped = "skipped"
	passed  = "passed"
	warned  = "warned"
	denied  = "denied"
	stale   = "stale"
	failed  = "failed"
)

// catchUp is time enough for the mirror to have what was applied just before.
const catchUp = 300 * time.Millisecond

type webhook struct {
	berth             berthv1.GateServiceClient
	deny              bool
	accept, neverDeny []string
	timeout           time.Duration
	logger            *slog.Logger

	counts  map[string]*atomic.Int64 // by result
	failing atomic.Bool
}

func (w *webhook) validate(out http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), w.timeout)
	defer cancel()
	review, release, err := readReview(out, r)
	defer release()
	if err != nil {
		http.Error(out, "this is not an admission review: "+err.Error(), http.StatusBadRequest)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.counts[w.judge(ctx, review.Request, response)].Add(1)
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}) // the API server may have given up
}

// judge completes a response that admits in silence, and returns what became of the review.
func (w *webhook) judge(ctx context.Context, request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) string {
	question, warnOnly := questionOf(request)
	if question == nil {
		return skipped
	}
	question.View, question.Assumptions = &berthv1.View{WithoutPlanned: true}, &berthv1.Assumptions{Accept: w.accept}
	question.Arriving, question.Conceal = true, true
	refuses := func(answer *berthv1.GateResponse) bool {
		return w.deny && answer.GetVerdict() == berthv1.Verdict_VERDICT_NO && !warnOnly && !slices.Contains(w.neverDeny, request.Namespace)
	}
	answer, err := w.berth.Gate(ctx, question)
	if refuses(answer) || slices.ContainsFunc(answer.GetCauses(), isAwaited) {
		select {
		case <-time.After(catchUp):
		case <-ctx.Done():
		}
		answer, err = w.berth.Gate(ctx, question)
	}
	if isOverLimit(err) {
		response.Warnings = wrap("This is not judged: " + status.Convert(err).Message() + ".")
		return warned
	}
	w.logChange(err)
	switch {
	case err != nil:
		return failed
	case answer.GetReport().GetMirror().GetStale(), answer.GetReport().GetReplica().GetStale(), answer.GetRevision() == 0: // or it has no cluster yet
		return stale
	case refuses(answer):
		response.Allowed = false
		response.Result = &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: denial(answer, request.SubResource == "")}
		return denied
	}
	if response.Warnings = warnings(answer); response.Warnings != nil {
		return warned
	}
	return passed
}

func isAwaited(c *berthv1.Cause) bool { return c.GetKind() == berthv1.CauseKind_CAUSE_KIND_AWAITED }

func isOverLimit(err error) bool {
	return slices.ContainsFunc(status.Convert(err).Details(), func(detail any) bool {
		info, _ := detail.(*errdetails.ErrorInfo)
		return info.GetReason() == berthv1.ErrorReason_ERROR_REASON_OVER_LIMIT.String()
	})
}

func (w *webhook) logChange(err error) {
	switch wasFailing := w.failing.Swap(err != nil); {
	case err != nil && !wasFailing:
		w.logger.Warn("admitting in silence what Berth does not answer", "error", err)
	case err == nil && wasFailing:
		w.logger.Info("Berth answers again")
	}
}
