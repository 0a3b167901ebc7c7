package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/verdict"
)

func TestEachFixCanBeTried(t *testing.T) {
	const tape = "nodeSelector: {disk: tape}, "
	for _, kind := range []string{"ReplicaSet", "Job", "DaemonSet"} {
		t.Run(kind, func(t *testing.T) {
			spec, own := asking("cpu: 12"), ""
			switch kind {
			case "Job":
				spec = tape + "restartPolicy: Never, " + asking("cpu: 1")
			case "DaemonSet":
				own = strings.Replace(requiring(is("metadata.name", "n2")), "matchExpressions", "matchFields", 1)
			}
			s := lab(t, controllerYAML(kind, "", spec), ownedPodYAML("web-x", kind+"/web", "", own+spec))
			q := questionAbout("Pod/default/web-x")
			e := explanationOf(t, s, q)
			if len(e.Fixes) == 0 {
				t.Fatal("there is no fix to try")
			}
			for i, fix := range e.Fixes {
				q.Detail.Try = i + 1
				tried := explanationOf(t, s, q)
				expect(t, steps(fix), []any{tried.Decision.Outcome, tried.Decision.Node, tried.Nodes[0].Name}, []any{Placed, fix.Node, fix.Node})
				expect(t, "yes", tried.Verdict == Yes, fix.Placed == fix.Pods)
				if kind == "DaemonSet" {
					expect(t, "its node", tried.Decision.Node, "n2")
				}
			}
			q.Detail.Try++
			if _, err := s.Explain(t.Context(), q); !errors.Is(err, ErrInvalid) {
				t.Errorf("trying a fix past the last: %v", err)
			}
		})
	}
}

func TestAConfinedCallerTriesNoChangeToTheCluster(t *testing.T) {
	s, text := lab(t), podYAML("p", "nodeSelector: {zone: lab-b, disk: nvme}, "+asking("cpu: 1"))
	for i, fix := range explanationOf(t, s, questionOf(t, text)).Fixes {
		q := questionOf(t, text)
		q.ConfinedTo, q.Detail = []string{"default"}, Detail{Fixes: true, Try: i + 1}
		_, err := s.Explain(t.Context(), q)
		expect(t, steps(fix)+" is refused", err != nil, len(fix.Changes) > 0)
	}
}

func replicasOfSize(name string, replicas int, podSpec string) string {
	return appYAML(name, controllerYAML("Deployment", fmt.Sprintf("replicas: %d, ", replicas), podSpec))
}

// Each node has 8 CPUs. The small pods would spread to one more, but six more leave one empty.
func TestMoreNodesHelpAPodThatComesAfterAnotherWorkload(t *testing.T) {
	e := explanationOf(t, lab(t), questionOf(t, replicasOfSize("small", 8, asking("cpu: 1")), replicasOfSize("big", 1, asking("cpu: 8"))))
	expect(t, "pod", e.Decision.Pod, "default/big-0")
	expect(t, "more nodes", e.MoreNodes, fixes.OfExistingKind)
}

func TestAZoneHasRoomForThePartOfAMixThatFitsThere(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "topology.kubernetes.io/zone: a, side: left", ""), nodeYAML("b", "topology.kubernetes.io/zone: b, side: right", ""))
	h := headroomOf(t, s, questionOf(t,
		replicasOfSize("left", 1, "nodeSelector: {side: left}, "+asking("cpu: 2")), replicasOfSize("right", 1, "nodeSelector: {side: right}, "+asking("cpu: 4"))))
	expect(t, "zones", fmt.Sprint(h.Zones), "[{b 2 2} {a 2 4}]")
}

func TestARolloutThatIsNotPlayedIsUnknown(t *testing.T) {
	s := settled(t, nodeYAML("n1", "", ""), replicasOfSize("web", 2, asking("cpu: 1")))
	expect(t, "unchanged", placementsOf(t, s, questionOf(t, replicasOfSize("web", 2, asking("cpu: 1")))).Verdict, Yes)
	for _, replicas := range []int{2, 3} {
		changed := replicasOfSize("web", replicas, asking("cpu: 2"))
		for _, j := range []Judgement{placementsOf(t, s, questionOf(t, changed)).Judgement, explanationOf(t, s, questionOf(t, changed)).Judgement} {
			expect(t, "verdict", j.Verdict, Unknown)
			expect(t, "cause", j.Causes[0].Kind, verdict.Rollout)
		}
		q := questionOf(t, changed)
		q.Accept = []string{"changed-template"}
		expect(t, "accepted", placementsOf(t, s, q).Verdict, Yes)
	}
}
