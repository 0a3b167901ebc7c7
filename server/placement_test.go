package server_test

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestAViewCountsForOneQuestion(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 2)))
		c.apply(put(pod("busy", 2, `"nodeName": "a"`)))
		ask := func(revision uint64, list ...*berthv1.Change) string {
			return outcomes(c.schedule(&berthv1.ScheduleRequest{View: &berthv1.View{Revision: revision, Changes: list}, Workload: workload(pod("p", 2))}))
		}
		equal(t, "with a node more", ask(0, put(node("b", 2))), "b")
		equal(t, "with a pod less", ask(0, remove("Pod", "busy")), "a")
		equal(t, "in the past", ask(1), "a")
		equal(t, "in a changed past", ask(1, put(node("a", 1))), "UNSCHEDULABLE")
		equal(t, "as it is", ask(0), "UNSCHEDULABLE")
		c.holds("2: Node/a Pod/busy")
	})
}

func TestScoresAreNormalisedAmongCandidates(t *testing.T) {
	picky := workload(pod("p", 1, `"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [
		{"weight": 80, "preference": {"matchExpressions": [{"key": "name", "operator": "In", "values": ["best"]}]}},
		{"weight": 20, "preference": {"matchExpressions": [{"key": "name", "operator": "In", "values": ["good"]}]}}]}}`))
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("best", 4), node("good", 4), node("plain", 4)))
		scores := func(candidates ...string) map[string]int32 {
			response, err := c.Explain(t.Context(), &berthv1.ExplainRequest{Workload: picky, CandidateNodes: candidates})
			must(t, err)
			scores := map[string]int32{}
			for _, n := range response.Nodes {
				scores[n.Name] = n.Scores["NodeAffinity"]
			}
			return scores
		}
		// The highest sum of weights becomes 100, and the plugin's own weight is 2.
		equal(t, "among all", scores(), map[string]int32{"best": 200, "good": 50, "plain": 0})
		equal(t, "among two", scores("good", "plain"), map[string]int32{"good": 200, "plain": 0})

		response := c.schedule(&berthv1.ScheduleRequest{Workload: picky, CandidateNodes: []string{"plain", "ghost", "good"}})
		equal(t, "node", outcomes(response), "good")
		equal(t, "considered", response.Decisions[0].ConsideredNodes, 2)
		equal(t, "unknown", response.UnknownNodes, []string{"ghost"})
		equal(t, "no known candidate", outcomes(c.schedule(&berthv1.ScheduleRequest{Workload: picky, CandidateNodes: []string{"ghost"}})), "UNSCHEDULABLE")
	})
}

func TestAnAdmittedPodSkipsAdmission(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 1)))
		request := &berthv1.ScheduleRequest{Workload: workload(pod("p", 1, `"priorityClassName": "missing"`))}
		equal(t, "new", outcomes(c.schedule(request)), "REJECTED")
		request.Admitted = true
		equal(t, "admitted", outcomes(c.schedule(request)), "a")
	})
}

func TestAllOrNothing(t *testing.T) {
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(put(node("a", 2)))
		ask := func(replicas int32, allOrNothing bool) string {
			w := workload(pod("p", 1))
			w.Replicas = &replicas
			return outcomes(c.schedule(&berthv1.ScheduleRequest{Workload: w, AllOrNothing: allOrNothing}))
		}
		equal(t, "as many as fit", ask(3, false), "a a UNSCHEDULABLE")
		equal(t, "all", ask(2, true), "a a")
		equal(t, "nothing", ask(3, true), "WITHDRAWN WITHDRAWN UNSCHEDULABLE")
	})
}

func TestProtobufManifestsEqualText(t *testing.T) {
	encoded := func(kind, text string, object interface{ Marshal() ([]byte, error) }) *berthv1.Manifest {
		must(t, json.Unmarshal([]byte(text), object))
		data, err := object.Marshal()
		must(t, err)
		return &berthv1.Manifest{Content: &berthv1.Manifest_Protobuf{Protobuf: &berthv1.EncodedObject{Kind: kind, Data: data}}}
	}
	a, p := encoded("Node", node("a", 2), &corev1.Node{}), encoded("Pod", pod("p", 1), &corev1.Pod{})
	onEachTransport(t, func(t *testing.T, c *client) {
		c.apply(&berthv1.Change{Change: &berthv1.Change_Put{Put: a}})
		equal(t, "revision after the same as text", c.apply(put(node("a", 2))).Revision, 1)
		got := c.schedule(&berthv1.ScheduleRequest{Workload: &berthv1.Workload{Manifests: []*berthv1.Manifest{p}}})
		equal(t, "node", outcomes(got), "a")
		equal(t, "answer", got, c.schedule(&berthv1.ScheduleRequest{Workload: workload(pod("p", 1))}))
	})
}
