package access

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTokenFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		`s3cret,ada,1,"a,b"`, "\uFEFF# who\r\n\r\ns3cret, ada ,1, \"a, b\"\r\nother,bo\r\n",
		"\xff\xfe" + strings.Join(strings.Split(`s3cret,ada,1,"a,b"`, ""), "\x00") + "\x00",
	} {
		all, err := readTokens("tokens.csv", []byte(text))
		must(t, err)
		if got := fmt.Sprint(all.find("s3cret"), all.find("s3cre")); got != "&{ada 1 [a b system:authenticated] map[]} <nil>" {
			t.Errorf("%q gives %s", text, got)
		}
	}
	for _, line := range []string{"s3cret", ",ada", "s3cret,ada,1,a,b", `s3cret,"ada`, "s3cret-0,bo"} {
		_, err := readTokens("tokens.csv", []byte("s3cret-0,ada\n"+line))
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "tokens.csv:2: ") || strings.Contains(text, "s3cret") {
			t.Errorf("%q: %v, want an error with the line's number and not its token", line, err)
		}
	}
}

const role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, rules: [{apiGroups: [berth], verbs: [ask], resources: [workloads]}]}
---
`

func askers(group string) string {
	return role + `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b},
  roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: Group, name: '` + group + `'}]}`
}

func TestAPolicyPassesOverNothing(t *testing.T) {
	for want, text := range map[string]string{
		"resourceName": strings.Replace(role, "verbs:", "resourceName: [x], verbs:", 1),
		"a Node":       role + "{apiVersion: v1, kind: Node, metadata: {name: a}}",
		"a ConfigMap":  role + "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
	} {
		if _, err := readPolicy("policy.yaml", []byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestFilesAreReloadedUnlessBroken(t *testing.T) {
	var log bytes.Buffer
	config := Config{TokenFile: filepath.Join(t.TempDir(), "t"), PolicyFile: filepath.Join(t.TempDir(), "p"), Logger: slog.New(slog.NewTextHandler(&log, nil))}
	write := func(tokens, policy string) {
		must(t, errors.Join(os.WriteFile(config.TokenFile, []byte(tokens), 0o600), os.WriteFile(config.PolicyFile, []byte(policy), 0o600)))
	}
	write("", "")
	g, err := New(config)
	must(t, err)
	for i, step := range []struct{ tokens, policy, want string }{
		{"s3cret,ada,,a", askers("a"), "allowed"},
		{"s3cret", "{", "allowed"},
		{"s3cret,ada,,a", askers("b"), "denied"},
		{"s3cret,ada,,a", "\uFEFF# who may ask\r\n---\r\n---\r\n" + strings.ReplaceAll(askers("a"), "\n", "\r\n"), "allowed"},
		{"s3cret,ada,,system:masters", askers("b"), "denied"},
		{"s3cret,ada,,system:masters", askers("system:masters"), "allowed"},
		{"s3cret,ada,,system:masters", "\uFEFF\r\n", "denied"},
		{"", askers("system:authenticated"), "unknown"},
	} {
		write(step.tokens, step.policy)
		g.reload()
		g.reload()
		got := "unknown"
		if user, err := g.Identify(t.Context(), "bearer s3cret", nil); err == nil {
			allowed, err := g.Allows(t.Context(), user, Ask, "")
			must(t, err)
			got = map[bool]string{true: "allowed", false: "denied"}[allowed]
		}
		if got != step.want {
			t.Errorf("step %d: %s, want %s", i, got, step.want)
		}
	}
	if strings.Count(log.String(), "is broken") != 2 || strings.Contains(log.String(), "s3cret") {
		t.Errorf("want each broken file logged once, and no token:\n%s", &log)
	}
}

func TestOnlyAVerifiedAndCurrentCertificateCounts(t *testing.T) {
	chain := func(life time.Duration) []*x509.Certificate {
		return []*x509.Certificate{{Subject: pkix.Name{CommonName: "ada", Organization: []string{"a"}}, NotAfter: time.Now().Add(life)}}
	}
	for want, state := range map[string]tls.ConnectionState{
		"ada  [a system:authenticated]": {VerifiedChains: [][]*x509.Certificate{chain(time.Hour)}},
		"has expired":                   {VerifiedChains: [][]*x509.Certificate{chain(-time.Hour)}},
		"give a token":                  {PeerCertificates: chain(time.Hour)},
	} {
		if got := fmt.Sprint(certified(&state)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestReviewsAreKeptAndFailClosed(t *testing.T) {
	var (
		calls  atomic.Int32
		answer atomic.Value
		log    bytes.Buffer
	)
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1); answer.Load() == nil {
			w.WriteHeader(http.StatusInternalServerError)
			_, _ = io.Copy(w, r.Body) // an error that quotes the token
			return
		}
		_, _ = fmt.Fprintf(w, `{"status": %s}`, answer.Load())
	}))
	defer cluster.Close()
	g, err := New(Config{
		TokenReview: true, AccessReview: true, Audience: "berth", Cluster: &rest.Config{Host: cluster.URL}, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	must(t, err)

	_, err = g.Identify(t.Context(), "Bearer s3cret", nil)
	allowed, also := g.Allows(t.Context(), &User{Name: "ada"}, Ask, "")
	if allowed || !errors.Is(err, ErrNoReview) || !errors.Is(also, ErrNoReview) || strings.Contains(log.String(), "s3cret") {
		t.Errorf("with the cluster failing: %v, %v, %v, and the log has %s", allowed, err, also, &log)
	}
	answer.Store(`{"authenticated": true, "user": {"username": "ada"}}`)
	if _, err := g.Identify(t.Context(), "Bearer for-no-audience", nil); !errors.Is(err, ErrUnknown) {
		t.Errorf("a token for no audience: %v", err)
	}

	answer.Store(`{"authenticated": true, "user": {"username": "ada"}, "audiences": ["berth"], "allowed": true}`)
	calls.Store(0)
	for range 3 {
		user, err := g.Identify(t.Context(), "Bearer s3cret", nil)
		must(t, err)
		if allowed, err := g.Allows(t.Context(), user, Ask, "shop"); !allowed {
			t.Errorf("not allowed: %v", err)
		}
	}
	if calls.Load() != 2 {
		t.Errorf("three calls took %d reviews, want 2", calls.Load())
	}
}
