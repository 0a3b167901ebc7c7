package e2e_test

import (
	"strings"
	"testing"
)

// The harness's own promises, which other tests lean on.

func TestAServiceAccountHasOnlyWhatRBACGrants(t *testing.T) {
	s := newStory(t)
	s.Kubectl("create", "rolebinding", "view", "--clusterrole=view", "--serviceaccount", s.Namespace+":default")
	account := "--kubeconfig=" + s.KubeconfigOf(s.Namespace, "default")
	s.Eventually(func() error {
		_, err := s.TryKubectl("get", "pods", account)
		return err
	})
	if _, err := s.TryKubectl("get", "nodes", account); err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("listing nodes: %v, want Forbidden", err)
	}
}

func TestEveryProgramComesBackFromARestart(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	server := s.Serve("--load", s.File(s.Kubectl("get", "nodes", "-o", "json")))
	server.Restart()
	if out, yes := s.Berth("schedule", "--server", server.GRPC, "-f", s.File(web(1, ""))); !yes {
		t.Errorf("Berth has lost its node:\n%s", out)
	}

	s.RestartAPIServer()
	s.RestartScheduler("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{schedulerName: other}]}")
	s.Apply(web(1, "schedulerName: other,"))
	s.expect("bound", s.rollsOut(), "n1")
}
