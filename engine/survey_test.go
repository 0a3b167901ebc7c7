package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

func surveyOf(t *testing.T, s *Snapshot, topic Topic) (*Survey, []string) {
	t.Helper()
	found, err := s.Survey(t.Context(), topic, Question{})
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, c := range found.Concerns {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(c.Subject.Name, " ", c.Pods, " ", c.Cause, c.Domain)))
	}
	return found, lines
}

func TestPendingPodsAreCountedByWhatIsInTheirWay(t *testing.T) {
	s := settled(t,
		deploymentOf("large", 4, "", asking("cpu: 9")),
		deploymentOf("lost", 3, "", "nodeSelector: {a: b}, "+anyContainer),
		deploymentOf("closed", 2, "", only("shut")+anyContainer),
		deploymentOf("gated", 1, "", "schedulingGates: [{name: wait}], "+anyContainer),
		nodeYAML("shut", "", "unschedulable: true"))
	found, lines := surveyOf(t, s, PendingTopic)
	expect(t, "concerns", lines, []string{"large 4 resources", "lost 3 selector", "closed 2 cordon", "gated 1 gated"})
	for _, c := range found.Concerns {
		explanation, err := s.ExplainConcern(t.Context(), &c, Question{})
		expect(t, "error", err, nil)
		expect(t, "names, and the verdict on the first", []any{len(c.Waiting), explanation.Verdict}, []any{c.Pods, No})
	}
}

func TestPodsThatAreNeverCreatedAreFound(t *testing.T) {
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 2}}}"
	for name, spec := range map[string]string{"beside pods that run": anyContainer, "beside pods that wait": asking("cpu: 9")} {
		s := settled(t, quota, deploymentOf("api", 5, "", spec))
		found, lines := surveyOf(t, s, UncreatedTopic)
		expect(t, name, lines, []string{"api 3"})
		expect(t, "the subject", found.Concerns[0].Subject.Kind, "Deployment")
		explanation, err := s.ExplainConcern(t.Context(), &found.Concerns[0], Question{})
		expect(t, "error", err, nil)
		expectIn(t, explanation.Decision.Message, "exceeded quota: few")
	}
	_, lines := surveyOf(t, settled(t, quota, deploymentOf("api", 2, "", anyContainer)), UncreatedTopic)
	expect(t, "with room for all", lines, nil)
}

// Each concern must be what the question that its reader asks next would say, and nothing else may be.
func TestSurveysAgreeWithTheirQuestions(t *testing.T) {
	const surging = "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},"
	scaler := func(name string, most int) string {
		return fmt.Sprintf("{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s}, spec: {maxReplicas: %d, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}}}", name, most)
	}
	// n1 is alone in its zone. pinned fills most of it, and roaming fits anywhere.
	s := settled(t, deploymentOf("pinned", 1, surging, only("n1")+asking("cpu: 5")), deploymentOf("roaming", 3, surging, apartBy("kubernetes.io/hostname")+asking("cpu: 100m")),
		deploymentOf("free", 1, surging, asking("cpu: 1")), scaler("pinned", 4), scaler("free", 3))
	s, _, err := s.After(t.Context(), []Change{onNodes(Label, "n1", "topology.kubernetes.io/zone=a"), onNodes(Label, "n2", "topology.kubernetes.io/zone=b"),
		onNodes(Label, "n3", "topology.kubernetes.io/zone=b")}, nil)
	expect(t, "error", err, nil)
	for topic, want := range map[Topic][]string{
		PendingTopic:  nil,
		ZoneLossTopic: {"roaming 2 b", "pinned 1 a"},
		NodeLossTopic: {"pinned 1 n1", "roaming 1 n1"},
		DrainTopic:    {"n1 2", "n2 1", "n3 1"},
		RestartTopic:  {"pinned 0", "roaming 0"},
		ScaleUpTopic:  {"pinned 3"},
	} {
		_, lines := surveyOf(t, s, topic)
		expect(t, fmt.Sprint("topic ", topic), lines, want)
	}
	for name, completes := range map[string]bool{"pinned": false, "roaming": false, "free": true} {
		progress, err := s.Rollout(t.Context(), questionAbout("Deployment/default/"+name))
		expect(t, "error", err, nil)
		expect(t, name, progress.Completes, completes)
	}
}

func TestAConcernNamesNothingOfAnotherNamespace(t *testing.T) {
	victim := strings.Replace(podYAML("zebra-big", "nodeName: n1, "+asking("cpu: 8")), "metadata: {", "metadata: {namespace: zebra, ", 1)
	s := lab(t, victim, "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}",
		podYAML("p", "priorityClassName: high, "+only("n1")+asking("cpu: 1")))
	found, _ := surveyOf(t, s, PendingTopic)
	concealed, err := s.ExplainConcern(t.Context(), &found.Concerns[0], Question{})
	expect(t, "error", err, nil)
	open, err := s.Explain(t.Context(), Question{Stored: []manifest.Key{found.Concerns[0].Example}})
	expect(t, "error", err, nil)
	expectIn(t, fmt.Sprint(open.Summary, open.Fixes), "zebra")
	if text := fmt.Sprint(found.Concerns, concealed.Summary, concealed.Fixes); strings.Contains(text, "zebra") {
		t.Errorf("another namespace is named: %s", text)
	}
}

func TestAnEmptyClusterHasNoConcern(t *testing.T) {
	for topic := PendingTopic; topic <= ScaleUpTopic; topic++ {
		_, lines := surveyOf(t, new(Snapshot), topic)
		expect(t, fmt.Sprint("topic ", topic), lines, nil)
	}
}
