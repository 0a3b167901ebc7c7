package e2e_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestTheClusterKnowsCallersAndGivesThemRights(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	s.Kubectl("create", "serviceaccount", "stranger")
	s.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: ask}, rules: [{apiGroups: [berth], verbs: [ask], resources: [workloads]}]}`)
	s.Kubectl("create", "rolebinding", "ask", "--role=ask", "--serviceaccount", s.Namespace+":default")
	server := s.Serve("--kubeconfig", shared.Kubeconfig, "--auth-token-review", "--auth-access-review")

	forBerth := func(account string) string { return s.Kubectl("create", "token", account, "--audience", "berth") }
	for _, c := range []struct{ token, namespace, want string }{
		{forBerth("default"), s.Namespace, "n1"},
		{forBerth("default"), "kube-system", `:default lacks the right "ask workloads" in namespace kube-system`},
		{forBerth("stranger"), s.Namespace, `:stranger lacks the right "ask workloads"`},
		{s.Token(s.Namespace, "default"), s.Namespace, "the token is not accepted"}, // it is meant for the API server
		{"made-up", s.Namespace, "the token is not accepted"},
	} {
		pod := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: %s}, spec: {containers: [{name: app, image: app}]}}", c.namespace)
		out, err := exec.Command(s.Program("berth"), "schedule", "--server", server.GRPC, "--token-file", s.File(c.token), "-f", s.File(pod)).CombinedOutput()
		if !strings.Contains(string(out), c.want) || (err == nil) != (c.want == "n1") {
			t.Errorf("got %s (%v), want %s", out, err, c.want)
		}
	}
}
