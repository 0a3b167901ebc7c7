package webhook

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"
	admissionv1 "k8s.io/api/admission/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), protocmp.Transform()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// fakeBerth gives its answers in turn, and the last from then on. It fails for nil.
type fakeBerth struct {
	berthv1.UnimplementedGateServiceServer
	answers []*berthv1.GateResponse
	hangs   bool
	refusal error

	mu    sync.Mutex
	asked []*berthv1.GateRequest
}

func (f *fakeBerth) Gate(ctx context.Context, request *berthv1.GateRequest) (*berthv1.GateResponse, error) {
	if f.hangs {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asked = append(f.asked, request)
	if answer := f.answers[min(len(f.asked), len(f.answers))-1]; answer != nil {
		return answer, nil
	}
	if f.refusal != nil {
		return nil, f.refusal
	}
	return nil, status.Error(codes.Unavailable, "down")
}

func (f *fakeBerth) take() (asked []*berthv1.GateRequest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	asked, f.asked = f.asked, nil
	return asked
}

// start runs the program, and returns its URL.
func start(t *testing.T, berth *fakeBerth, args ...string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	berthv1.RegisterGateServiceServer(server, berth)
	go func() { _ = server.Serve(listener) }() // it ends when it is stopped
	t.Cleanup(server.Stop)

	log, stderr := io.Pipe()
	cmd, done := Command(), make(chan error, 1)
	cmd.SetErr(stderr)
	cmd.SetArgs(append([]string{"--listen", "127.0.0.1:0", "--server", listener.Addr().String(), "--timeout", "1m"}, args...))
	go func() {
		done <- cmd.ExecuteContext(t.Context())
		stderr.Close()
	}()
	t.Cleanup(func() { must(t, <-done) })
	first, err := bufio.NewReader(log).ReadString('\n')
	must(t, err)
	go func() { _, _ = io.Copy(io.Discard, log) }() // until the program ends
	_, address, _ := strings.Cut(strings.TrimSpace(first), "address=")
	return "http://" + address
}

func post(t *testing.T, url, body string) (code int, reply []byte) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Post(url+"/validate", "application/json", strings.NewReader(body))
	must(t, err)
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, reply
}

// review takes the fields of a request that differ from those of a Deployment's creation.
func review(t *testing.T, url string, fields ...string) *admissionv1.AdmissionResponse {
	t.Helper()
	fields = append([]string{`"uid": "1", "operation": "CREATE", "namespace": "shop", "name": "web", "resource": {"group": "apps", "resource": "deployments"}`,
		object("object", "", `"replicas": 2`)}, fields...)
	_, reply := post(t, url, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {`+strings.Join(fields, ", ")+`}}`)
	var answer admissionv1.AdmissionReview
	must(t, json.Unmarshal(reply, &answer))
	equal(t, "envelope", []string{answer.APIVersion, answer.Kind, string(answer.Response.UID)}, []string{"admission.k8s.io/v1", "AdmissionReview", "1"})
	return answer.Response
}

func object(field, metadata, spec string) string {
	return fmt.Sprintf(`%q: {"metadata": {%s}, "spec": {%s}}`, field, metadata, spec)
}

func updating(from, to string) string {
	return `"operation": "UPDATE", ` + object("oldObject", "", from) + ", " + object("object", `"labels": {"new": "label"}`, to)
}

func finding(verdict berthv1.Verdict, message string, fix ...string) *berthv1.GateResponse {
	f := &berthv1.GateFinding{Verdict: verdict, Message: message}
	for _, step := range fix {
		f.Fix = &berthv1.Fix{Edits: append(f.GetFix().GetEdits(), &berthv1.Edit{Description: step})}
	}
	remark := &berthv1.GateFinding{Verdict: berthv1.Verdict_VERDICT_YES, Message: "a remark"}
	return &berthv1.GateResponse{Revision: 1, Verdict: verdict, Workloads: []*berthv1.GateWorkload{{Name: "Deployment/shop/web", Findings: []*berthv1.GateFinding{f, remark}}}}
}

func TestOnlyAFreshNoIsDenied(t *testing.T) {
	var (
		yes     = finding(berthv1.Verdict_VERDICT_YES, "it is fine")
		no      = finding(berthv1.Verdict_VERDICT_NO, "it stalls.", "shrink", "move")
		unknown = finding(berthv1.Verdict_VERDICT_UNKNOWN, "a webhook has a say")
		awaited = finding(berthv1.Verdict_VERDICT_UNKNOWN, "it lacks a claim")
		old     = finding(berthv1.Verdict_VERDICT_NO, "it stalls")
		stalls  = []string{"Berth: Deployment/shop/web: it stalls.", "Berth: Fix for Deployment/shop/web: shrink; and move."}
	)
	awaited.Causes = []*berthv1.Cause{{Kind: berthv1.CauseKind_CAUSE_KIND_AWAITED}}
	old.Report = &berthv1.ReadReport{Mirror: &berthv1.MirrorState{Stale: true}}
	type answers = []*berthv1.GateResponse
	for name, c := range map[string]struct {
		mode     string
		answers  answers
		fields   []string
		denied   bool
		warnings []string
	}{
		"a yes":                   {mode: "deny", answers: answers{yes}},
		"a no, warning":           {mode: "warn", answers: answers{no}, warnings: stalls},
		"a no, denying":           {mode: "deny", answers: answers{no}, denied: true},
		"a no of a mirror's lag":  {mode: "deny", answers: answers{no, yes}},
		"a no that is not sure":   {mode: "deny", answers: answers{no, nil}},
		"a no for Berth itself":   {mode: "deny", answers: answers{no}, fields: []string{`"namespace": "berth-system"`}, warnings: stalls},
		"a no that is overridden": {mode: "deny", answers: answers{no}, fields: []string{object("object", `"annotations": {"berth/warn-only": "true"}`, "")}, warnings: stalls},
		"an unknown":              {mode: "deny", answers: answers{unknown}, warnings: []string{"Berth: Deployment/shop/web is not judged in full: a webhook has a say."}},
		"a claim just before":     {mode: "warn", answers: answers{awaited, yes}},
		"a claim to come":         {mode: "deny", answers: answers{awaited}, warnings: []string{"Berth: Deployment/shop/web is not judged in full: it lacks a claim."}},
		"a stale mirror":          {mode: "deny", answers: answers{old}},
		"an empty server":         {mode: "deny", answers: answers{{Verdict: berthv1.Verdict_VERDICT_NO}}},
		"Berth is down":           {mode: "deny", answers: answers{nil}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := review(t, start(t, &fakeBerth{answers: c.answers}, "--mode", c.mode), c.fields...)
			equal(t, "allowed", got.Allowed, !c.denied)
			equal(t, "warnings", got.Warnings, c.warnings)
			if c.denied && (!strings.Contains(got.Result.Message, "it stalls") || !strings.Contains(got.Result.Message, "shrink; and move")) {
				t.Errorf("the denial lacks the cause or the fix: %v", got.Result)
			}
		})
	}
}

func TestWhatIsOverALimitIsSaidToBeUnjudged(t *testing.T) {
	refusal, err := status.New(codes.ResourceExhausted, "too many pods").WithDetails(&errdetails.ErrorInfo{Reason: "ERROR_REASON_OVER_LIMIT"})
	must(t, err)
	got := review(t, start(t, &fakeBerth{answers: []*berthv1.GateResponse{nil}, refusal: refusal.Err()}, "--mode", "deny"))
	equal(t, "allowed", got.Allowed, true)
	equal(t, "warnings", got.Warnings, []string{"Berth: This is not judged: too many pods."})
}

func TestASlowServerAdmitsInSilence(t *testing.T) {
	got := review(t, start(t, &fakeBerth{hangs: true}, "--mode", "deny", "--timeout", "50ms"))
	equal(t, "response", got, &admissionv1.AdmissionResponse{UID: "1", Allowed: true})
}

func TestBerthIsAskedOnlyOfWhatMatters(t *testing.T) {
	berth := &fakeBerth{answers: []*berthv1.GateResponse{{Verdict: berthv1.Verdict_VERDICT_YES}}}
	url := start(t, berth, "--accept", "kyverno")
	const scale = `"subResource": "scale", `
	for fields, asks := range map[string]bool{
		`"dryRun": true`: true,
		updating(`"template": 1`, `"template": 2`):                               true,
		updating(`"replicas": 1`, `"replicas": 2`):                               true,
		updating(`"replicas": 2, "template": 1`, `"replicas": 1, "template": 2`): true,
		updating(`"paused": true`, ``):                                           true,
		scale + updating(``, `"replicas": 1`):                                    true,

		updating(`"replicas": 2, "template": 1`, `"template": 1, "replicas": 2`): false,
		updating(`"replicas": 2`, `"replicas": 1, "revisionHistoryLimit": 3`):    false,
		scale + updating(`"replicas": 2`, ``):                                    false,
		`"subResource": "status", ` + updating(`"replicas": 1`, `"replicas": 2`): false,
		`"operation": "DELETE"`: false,
		object("object", `"deletionTimestamp": "2026-01-01T00:00:00Z"`, ""):                       false,
		object("object", `"ownerReferences": [{"controller": true}]`, ""):                         false,
		`"userInfo": {"username": "system:serviceaccount:kube-system:horizontal-pod-autoscaler"}`: false,
	} {
		review(t, url, fields)
		equal(t, "whether it asks with "+fields, len(berth.take()) > 0, asks)
	}

	review(t, url, scale+updating(`"replicas": 2`, `"replicas": 5`))
	equal(t, "the question", berth.take(), []*berthv1.GateRequest{{
		View: &berthv1.View{WithoutPlanned: true}, Assumptions: &berthv1.Assumptions{Accept: []string{"kyverno"}}, Arriving: true, Conceal: true,
		Scales: []*berthv1.Scale{{Workload: &berthv1.ObjectRef{Kind: "deployments.apps", Namespace: "shop", Name: "web"}, Replicas: 5}},
	}})
}

func TestWarningsKeepToTheAPIServersLimits(t *testing.T) {
	for _, unit := range []string{"word ", "x", "é", "a\n\x1b[2J\xff"} {
		for _, repeats := range []int{1, 45, 46, 220, 221, 222, 10_000} {
			answer := finding(berthv1.Verdict_VERDICT_NO, strings.Repeat(unit, repeats), "the fix")
			for range 20 {
				answer.Workloads = append(answer.Workloads, answer.Workloads[0])
			}
			all := warnings(answer)
			for _, line := range all {
				if len(line) > 256 || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
					t.Errorf("the API server would cut or drop %q", line)
				}
			}
			if text := strings.Join(all, ""); len(text) > 4096/2 || !strings.Contains(text, "the fix") {
				t.Errorf("these are too long, or lack the fix: %q", all)
			}
		}
	}
}

func TestWhatIsNoReviewIsAnError(t *testing.T) {
	url := start(t, &fakeBerth{})
	for _, body := range []string{"", "{", "{}", `{"apiVersion": "admission.k8s.io/v1"}`, `{"apiVersion": "admission.k8s.io/v1beta1", "request": {}}`} {
		code, _ := post(t, url, body)
		equal(t, "status for "+body, code, http.StatusBadRequest)
	}
	_, release, err := readReview(nil, &http.Request{ContentLength: maxReviewBytes + 1})
	if release(); err == nil || !strings.Contains(err.Error(), "8 MiB") {
		t.Errorf("got %v, want the limit", err)
	}
}
