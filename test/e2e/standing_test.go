package e2e_test

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

var pendingReplicas = flag.Int("pending", 100, "how many pending replicas must make only a handful of Events")

// described waits until `kubectl describe` of an object shows an Event of Berth's with some texts.
func (s story) described(object string, texts ...string) {
	s.t.Helper()
	s.Eventually(func() error {
		out := s.Kubectl("describe", object)
		line := regexp.MustCompile(`(?m)^ +Warning .* berth .*`).FindString(out)
		for _, text := range texts {
			if line == "" || !strings.Contains(line, text) {
				return fmt.Errorf("no Event has %q:\n%s", text, out)
			}
		}
		s.t.Log(object, line)
		return nil
	})
}

// advice returns the summary and the first step of the first fix for an object.
func (s story) advice(object string) []string {
	s.t.Helper()
	var explanation berthv1.ExplainResponse
	s.ask(&explanation, "explain", object)
	return []string{explanation.GetSummary(), explanation.GetFixes()[0].GetEdits()[0].GetDescription()}
}

func TestEventsExplainPodsThatDoNotRun(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	s.Serve("--kubeconfig", s.Kubeconfig, "--publish-events", "--standing-cpu=0")
	events := func() int {
		var list corev1.EventList
		s.must(s.Call(http.MethodGet, "/api/v1/namespaces/"+s.Namespace+"/events?fieldSelector=source=berth", nil, &list))
		return len(list.Items)
	}

	began := time.Now()
	s.must(s.createPod("large", "5"))
	s.described("pod/large", "StaysPending")
	t.Log("it was explained after", time.Since(began))
	s.described("pod/large", s.advice("pod/large")...)

	s.Kubectl("delete", "pod", "large")

	// Its cause changes, and its Event with it.
	s.Kubectl("taint", "node", "n1", "repairs=disk:NoSchedule")
	s.must(s.createPod("small", "1"))
	s.described("pod/small", "repairs")
	s.Kubectl("patch", "node", "n1", "-p", `{"spec": {"taints": [{"key": "upgrade", "effect": "NoSchedule"}]}}`)
	s.described("pod/small", "upgrade")
	s.Kubectl("delete", "pod", "small")
	s.expect("Events after a new cause", []string{fmt.Sprint(events())}, "2")

	replicas := *pendingReplicas
	s.Apply(web(replicas, ""))
	s.Eventually(func() error {
		if got := int(s.deployment().Status.Replicas); got < replicas {
			return fmt.Errorf("there are %d pods", got)
		}
		return nil
	})
	s.described("deployment/web", "StaysPending", "upgrade")

	s.Kubectl("create", "quota", "none", "--hard=pods=0")
	s.Eventually(func() error {
		if s.Kubectl("get", "quota", "none", "-o", "jsonpath={.status.used.pods}") == "" {
			return errors.New("the quota has yet to be counted")
		}
		return nil
	})
	s.Kubectl("create", "deployment", "refused", "--image=app")
	s.described("deployment/refused", "NeverCreated", "none")
	made := events() - 3
	if t.Log(replicas, "replicas made", made, "Events"); made < 2 || made > 5 {
		t.Errorf("%d replicas made %d Events", replicas, made)
	}
}

func TestCordoningAZoneMovesTheMetrics(t *testing.T) {
	s := newStory(t)
	for node, zone := range map[string]string{"a1": "a", "a2": "a", "b1": "b", "b2": "b"} {
		s.AddNode(node, map[string]string{corev1.LabelTopologyZone: zone})
	}
	s.Apply(web(8, `topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule,
  nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: web}}}],`))
	s.expect("nodes", s.rollsOut(), "a1", "a1", "a2", "a2", "b1", "b1", "b2", "b2")
	s.Kubectl("autoscale", "deployment/web", "--min=8", "--max=16")
	t.Cleanup(func() { s.Kubectl("delete", "hpa", "web") })
	server := s.mirror()
	shows := func(series ...string) {
		t.Helper()
		s.Eventually(func() error {
			metrics := s.get("http://" + server.HTTP + "/metrics")
			for _, line := range series {
				if !strings.Contains(metrics, "\nberth_"+line+"\n") {
					return fmt.Errorf("the metrics lack %s:\n%s", line, metrics)
				}
			}
			return nil
		})
	}
	// Each node has room for two more pods, so either zone can take the other's.
	shows(`fragile_workloads{loss="zone"} 0`, `fragile_workloads{loss="node"} 0`, "undrainable_nodes 0", "unrestartable_workloads 0",
		"capped_autoscalers 0", `pending_pods{cause="cordon"} 0`, "refused_workloads 0")

	s.Kubectl("cordon", "--selector", corev1.LabelTopologyZone+"=b")
	shows(`fragile_workloads{loss="zone"} 1`, `fragile_workloads{loss="node"} 0`, "undrainable_nodes 0", "capped_autoscalers 1")

	// Zone a is filled, and a pod asks for zone b.
	s.Apply(strings.Replace(pod("in-b", "1"), "spec: {", "spec: {nodeSelector: {"+corev1.LabelTopologyZone+": b}, ", 1))
	s.Kubectl("patch", "deployment/web", "-p", `{"spec": {"replicas": 12, "strategy": {"rollingUpdate": {"maxUnavailable": 0}}}}`)
	shows(`fragile_workloads{loss="node"} 1`, "undrainable_nodes 4", "unrestartable_workloads 1", `pending_pods{cause="cordon"} 1`)

	// The command that comes with each concern must say no too.
	standing, err := server.Standing().Standing(t.Context(), &berthv1.StandingRequest{})
	s.must(err)
	for _, answer := range standing.GetAnswers() {
		for _, concern := range answer.GetConcerns() {
			if out, yes := s.Berth(append(concern.GetCommand()[1:], "--server", server.GRPC)...); yes && concern.GetCause() != "fits" {
				t.Errorf("%v, but its command says:\n%s", concern, out)
			}
		}
	}
	metrics := s.get("http://" + server.HTTP + "/metrics")
	if series := regexp.MustCompile(`(?m)^berth_(pending|refused|fragile|undrainable|unrestartable|capped|standing)_`).FindAllString(metrics, -1); len(series) != 34 {
		t.Errorf("there are %d series, and the manual says 34", len(series))
	}
}

func TestEachAlertFiresAndNamesItsCommand(t *testing.T) {
	const tests = "../../deploy/alerts_test.yaml"
	if out, err := plane.Promtool("test", "rules", tests); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	read := func(path string) []byte {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations struct{ Summary string }
			}
		}
	}
	if err := yaml.Unmarshal(read(chart+"/monitoring/alerts.yaml"), &file); err != nil || len(file.Groups) == 0 {
		t.Fatal("there are no rules: ", err)
	}
	manual := string(read("../../docs/telemetry.md")) + string(read("../../docs/alerts.md"))
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if !strings.Contains(string(read(tests)), `"`+rule.Alert+`"`) || !strings.Contains(manual, "`"+rule.Alert+"`") {
				t.Errorf("%s is not tested, or is not in the manual", rule.Alert)
			}
			if summary := rule.Annotations.Summary; !strings.Contains(summary, "`berth ") && !strings.Contains(summary, "Set `") {
				t.Errorf("%s names no command or setting", rule.Alert)
			}
		}
	}
}
