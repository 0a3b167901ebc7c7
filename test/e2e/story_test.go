package e2e_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

// story is what happens to a Deployment called web: Berth predicts, and then the
// cluster shows.
type story struct {
	*plane.Cluster
	t *testing.T
}

func newStory(t *testing.T) story { return story{shared.Begin(t), t} }

// web returns the manifest. Each pod asks for a CPU, and spec is more of its fields.
func web(replicas int, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {%s containers: [{name: app, image: "web:1", resources: {requests: {cpu: 1}}}]}}}}`, replicas, spec)
}

// answer runs a command about the cluster as it is now.
func (s story) answer(response proto.Message, args ...string) (yes bool) {
	s.t.Helper()
	out, yes := s.Berth(slices.Concat(args, []string{"--kubeconfig", s.Kubeconfig, "-n", s.Namespace, "-o", "json"})...)
	if err := protojson.Unmarshal([]byte(out), response); err != nil {
		s.t.Fatalf("berth %q: %v:\n%s", args, err, out)
	}
	return yes
}

// ask runs one whose answer must be no.
func (s story) ask(response proto.Message, args ...string) {
	s.t.Helper()
	if s.answer(response, args...) {
		s.t.Fatalf("berth %q says yes: %v", args, response)
	}
}

// fates counts pods by what becomes of them: "placed", or the message that says why not.
type fates map[string]int

const placed = "placed"

// podName differs between a prediction and the pod that a ReplicaSet makes.
var podName = regexp.MustCompile(`pods "web-[^"]*"`)

func anonymous(message string) string { return podName.ReplaceAllString(message, `pods "web"`) }

func predicted(decisions ...*berthv1.Decision) fates {
	f := fates{}
	for _, d := range decisions {
		switch d.GetOutcome() {
		case berthv1.Outcome_OUTCOME_PLACED:
			f[placed]++
		case berthv1.Outcome_OUTCOME_UNSCHEDULABLE:
			f[d.GetMessage()+" preemption: "+d.GetPreemptionMessage()]++
		default:
			f[anonymous(d.GetMessage())]++
		}
	}
	return f
}

func (f fates) besides(running int) fates {
	f[placed] += running
	return f
}

func (s story) deployment() (d appsv1.Deployment) {
	s.t.Helper()
	if err := s.Call(http.MethodGet, "/apis/apps/v1/namespaces/"+s.Namespace+"/deployments/web", nil, &d); err != nil {
		s.t.Fatal(err)
	}
	return d
}

func (s story) observed() fates {
	f, pods, deployment := fates{}, s.Pods(), s.deployment()
	for _, pod := range pods {
		fate := "undecided"
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
				// In 1.34 the plugin for dynamic resources remarks on every pod.
				fate = strings.Replace(condition.Message, " no new claims to deallocate,", "", 1)
			}
		}
		if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
			fate = placed
		}
		f[fate]++
	}
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			f[anonymous(condition.Message)] = int(*deployment.Spec.Replicas) - len(pods)
		}
	}
	return f
}

// comesTrue waits for the cluster to match a prediction, which must mention the
// cause that the story is about.
func (s story) comesTrue(want fates, cause string) {
	s.t.Helper()
	if !strings.Contains(fmt.Sprint(want), cause) {
		s.t.Fatalf("Berth predicts %v, with no %q", want, cause)
	}
	s.Eventually(func() error {
		if got := s.observed(); !maps.Equal(got, want) {
			return fmt.Errorf("the cluster and Berth differ:\n%v\n%v", got, want)
		}
		return nil
	})
	s.t.Log("both say", want)
}

// rollsOut waits until every replica is of the latest template and ready, and
// returns their nodes, sorted.
func (s story) rollsOut() (nodes []string) {
	s.t.Helper()
	s.Eventually(func() error {
		d, pods := s.deployment(), s.Pods()
		if n := *d.Spec.Replicas; d.Status.ObservedGeneration != d.Generation || d.Status.UpdatedReplicas != n || d.Status.ReadyReplicas != n || len(pods) != int(n) {
			return fmt.Errorf("the rollout is not complete: %v", s.observed())
		}
		return nil
	})
	for _, pod := range s.Pods() {
		nodes = append(nodes, pod.Spec.NodeName)
	}
	slices.Sort(nodes)
	return nodes
}

// fix returns what Berth suggests for the Deployment, in one step of a kind.
func (s story) fix(kind berthv1.EditKind) *berthv1.Fix {
	s.t.Helper()
	var explanation berthv1.ExplainResponse
	s.ask(&explanation, "explain", "deployment/web")
	for _, fix := range explanation.GetFixes() {
		if edits := fix.GetEdits(); len(edits) == 1 && edits[0].GetKind() == kind {
			return fix
		}
	}
	s.t.Fatalf("no fix is %v: %v", kind, explanation.GetFixes())
	return nil
}

func (s story) patch(patch *berthv1.Patch) {
	s.t.Helper()
	target := patch.GetTarget()
	s.Kubectl("patch", target.GetKind(), target.GetName(), "-n", target.GetNamespace(), "--type=json", "-p", patch.GetJson())
}

func (s story) expect(what string, got []string, want ...string) {
	s.t.Helper()
	if !slices.Equal(got, want) {
		s.t.Errorf("%s: got %q, want %q", what, got, want)
	}
}
