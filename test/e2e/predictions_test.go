package e2e_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s story) addNodes(names ...string) {
	for _, name := range names {
		s.AddNode(name, nil)
	}
}

// applySeeingAll has the scheduler decide on the cluster as Berth has read it.
func (s story) applySeeingAll(manifest string) {
	s.t.Helper()
	s.WithoutScheduler(func() { s.Apply(manifest) })
}

// applyAsPredicted asks about a manifest, applies it, and compares.
func (s story) applyAsPredicted(manifest, cause string) {
	s.t.Helper()
	var answer berthv1.ScheduleResponse
	s.ask(&answer, "schedule", "-f", s.File(manifest))
	s.applySeeingAll(manifest)
	s.comesTrue(predicted(answer.GetDecisions()...), cause)
}

func TestACordonedNodeStillCountsForSpread(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1", "n2", "n3")
	s.applySeeingAll(web(3, `topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname,
    whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}],`))
	s.expect("before", s.rollsOut(), "n1", "n2", "n3")

	var answer berthv1.WhatIfResponse
	s.ask(&answer, "whatif", "--drain", "n1")
	s.Kubectl("cordon", "n1")
	s.Eventually(func() error {
		var node corev1.Node
		if err := s.Call(http.MethodGet, "/api/v1/nodes/n1", nil, &node); err != nil || len(node.Spec.Taints) > 0 {
			return err
		}
		return errors.New("the controller has not tainted the cordoned node")
	})
	s.WithoutScheduler(func() { s.Kubectl("delete", "pods", "--field-selector", "spec.nodeName=n1") })
	s.comesTrue(predicted(answer.GetDisplaced()...).besides(2), "topology spread constraints")

	s.patch(s.fix(berthv1.EditKind_EDIT_KIND_HONOR_TAINTS).GetPatch())
	if nodes := s.rollsOut(); slices.Contains(nodes, "n1") {
		t.Errorf("the replicas are on %q, though n1 is cordoned", nodes)
	}
}

func dedicatedPool(t *testing.T) story {
	s := newStory(t)
	s.addNodes("n1", "n2")
	s.AddNode("pool", map[string]string{"pool": "batch"}, corev1.Taint{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule})
	return s
}

func TestADedicatedPoolNeedsAToleration(t *testing.T) {
	s := dedicatedPool(t)
	s.applyAsPredicted(web(1, "nodeSelector: {pool: batch},"), "untolerated taint")
	fix := s.fix(berthv1.EditKind_EDIT_KIND_TOLERATE)
	s.patch(fix.GetPatch())
	s.expect("after the fix", s.rollsOut(), fix.GetNode())
}

func TestATolerationDoesNotKeepPodsInThePool(t *testing.T) {
	s := dedicatedPool(t)
	manifest := web(3, "tolerations: [{key: dedicated, operator: Exists}],")
	var answer berthv1.ScheduleResponse
	if !s.answer(&answer, "schedule", "-f", s.File(manifest)) {
		t.Fatalf("Berth does not place every replica: %v", &answer)
	}
	var nodes []string
	for _, decision := range answer.GetDecisions() {
		nodes = append(nodes, decision.GetNode())
	}
	slices.Sort(nodes)
	s.expect("predicted", nodes, "n1", "n2", "pool")
	s.applySeeingAll(manifest)
	s.expect("bound", s.rollsOut(), nodes...)
}

func TestTwoLabelsThatNoNodeHasTogether(t *testing.T) {
	s := newStory(t)
	s.AddNode("n1", map[string]string{"zone": "a", "disk": "nvme"})
	s.AddNode("n2", map[string]string{"zone": "b", "disk": "ssd"})
	s.AddNode("n3", map[string]string{"zone": "c", "disk": "ssd"})
	s.applyAsPredicted(web(1, "nodeSelector: {zone: b, disk: nvme},"), "3 node(s) didn't match Pod's node affinity/selector")

	var explanation berthv1.ExplainResponse
	s.ask(&explanation, "explain", "deployment/web")
	var paths []string
	for _, conflict := range explanation.GetConflicts() {
		for _, clause := range conflict.GetClauses() {
			paths = append(paths, clause.GetPath())
		}
	}
	s.expect("the conflict", paths, "spec.template.spec.nodeSelector[disk]", "spec.template.spec.nodeSelector[zone]")

	fix := s.fix(berthv1.EditKind_EDIT_KIND_PREFER)
	s.patch(fix.GetPatch())
	s.expect("after the fix", s.rollsOut(), fix.GetNode())
}

func TestARolloutStallsOnItsOwnAntiAffinity(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1", "n2", "n3")
	before := web(3, `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
    {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}},`)
	s.Apply(before)
	s.rollsOut()

	after := strings.Replace(before, "web:1", "web:2", 1)
	var answer berthv1.RolloutResponse
	s.ask(&answer, "rollout", "-f", s.File(after))
	s.Apply(after)
	s.comesTrue(predicted(answer.GetStall().GetDecision()).besides(3), "anti-affinity")

	remedies := answer.GetRollout().GetRemedies()
	if len(remedies) == 0 {
		t.Fatal("Berth has no remedy")
	}
	s.patch(remedies[0].GetPatch())
	s.expect(remedies[0].GetDescription(), s.rollsOut(), "n1", "n2", "n3")
}

func TestAQuotaRefusesTheThirdReplica(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	s.Kubectl("create", "quota", "compute", "--hard", "requests.cpu=2")
	s.Kubectl("wait", "quota/compute", "--for", `jsonpath={.status.used.requests\.cpu}=0`)
	s.applyAsPredicted(web(3, ""), "exceeded quota: compute")

	s.Kubectl(s.fix(berthv1.EditKind_EDIT_KIND_RAISE_QUOTA).GetEdits()[0].GetCommand()[1:]...)
	s.Kubectl("wait", "quota/compute", "--for", `jsonpath={.status.hard.requests\.cpu}=3`)
	s.Kubectl("annotate", "replicasets", "--all", "retry=now") // its controller has been backing off
	s.expect("after the fix", s.rollsOut(), "n1", "n1", "n1")
}

func TestPodSecurityRefusesAPlainPod(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	s.Kubectl("label", "namespace", s.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	s.applyAsPredicted(web(1, ""), `violates PodSecurity "restricted:latest"`)

	s.patch(s.fix(berthv1.EditKind_EDIT_KIND_EDIT_POD).GetPatch())
	s.expect("after the fix", s.rollsOut(), "n1")
}
