package e2e_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

func TestTheSchedulerHonoursHoldsAndOutlivesBerth(t *testing.T) {
	for _, cached := range []string{"true", "false"} {
		t.Run("nodeCacheCapable="+cached, func(t *testing.T) {
			s := newStory(t)
			s.addNodes("n1", "n2")
			server := s.mirror()
			s.extendScheduler(server, "enforce", cached)

			// Left alone, the scheduler would spread all five over both nodes.
			s.hold(server, "large", "4", "n2")
			s.Apply(web(5, ""))
			s.Eventually(func() error {
				if got := s.observed(); got[placed] != 4 || !strings.Contains(fmt.Sprint(got), "1 node(s) were held for other pods by a Berth reservation") {
					return fmt.Errorf("want four pods placed and one kept off the hold: %v", got)
				}
				return nil
			})
			s.takesItsHold(server, "large", "4", "n2")

			// It would also prefer the empty n4 to n3, where the fifth has gone.
			s.addNodes("n3")
			s.awaitPlaced(6)
			s.addNodes("n4")
			s.hold(server, "small", "1", "n3")
			s.takesItsHold(server, "small", "1", "n3")

			// Without Berth it goes on, and knows of no hold: n3 has room for only two more.
			s.hold(server, "forgotten", "4", "n4")
			server.Kill()
			s.Kubectl("scale", "deployment/web", "--replicas=9")
			s.awaitPlaced(11)
		})
	}
}

func TestShadowModeChangesNoScore(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1", "n2", "n3")
	s.Apply(strings.Replace(pod("ballast", "3"), "spec: {", "spec: {nodeName: n1, ", 1))
	server := s.mirror()
	s.hold(server, "held", "4", "n2")
	scores := func(probe string) []string {
		s.must(s.createPod(probe, "1"))
		s.awaitNode(probe)
		s.Kubectl("delete", "pod", probe)
		var found []string
		for _, line := range regexp.MustCompile(`pod="`+s.Namespace+`/`+probe+`" (.*node=.* score=\d+)`).FindAllStringSubmatch(s.SchedulerLog(), -1) {
			if !strings.Contains(line[1], "extender=") {
				found = append(found, line[1])
			}
		}
		slices.Sort(found)
		return found
	}
	s.RestartScheduler("", "--vmodule=schedule_one=10")
	alone := scores("alone")
	if len(alone) < 3*4 {
		t.Fatalf("the scheduler has logged too few scores: %q", alone)
	}

	const warning = "nodeCacheCapable: true"
	extender := s.extendScheduler(server, "shadow", "true")
	s.expect("scores in shadow mode", scores("shadowed"), alone...)
	if metrics := s.get(extender.url + "/metrics"); !strings.Contains(metrics, `verdict="held"} 1`) || strings.Contains(extender.Log(), warning) {
		t.Errorf("the extender was not asked, or has warned:\n%s%s", metrics, extender.Log())
	}

	extender = s.extendScheduler(server, "shadow", "false")
	if spoilt := scores("spoilt"); slices.Equal(spoilt, alone) || !strings.Contains(extender.Log(), warning) {
		t.Errorf("whole nodes must change the scores, with a warning: %q\n%s", spoilt, extender.Log())
	}
}

func TestEnforceModeEvictsNoPodInVain(t *testing.T) {
	for _, cached := range []string{"true", "false"} {
		t.Run("nodeCacheCapable="+cached, func(t *testing.T) {
			s := newStory(t)
			s.addNodes("n1", "n2")
			for name, value := range map[string]string{"middling": "5", "urgent": "10"} {
				s.Kubectl("create", "priorityclass", name, "--value", value)
				t.Cleanup(func() { s.Kubectl("delete", "priorityclass", name) })
			}
			with := func(name, cpu, spec string) string {
				return strings.Replace(pod(name, cpu), "spec: {", "spec: {"+spec+", ", 1)
			}
			s.Eventually(func() error { // admission has to hear of the classes
				_, err := s.TryKubectl("apply", "-f", s.File("---\n"+with("dear", "4", "nodeName: n2, priorityClassName: middling")))
				return err
			})
			s.Apply(with("cheap", "2", "nodeName: n1"))
			server := s.mirror()
			s.hold(server, "held", "2", "n1")
			s.extendScheduler(server, "enforce", cached)

			// By itself the scheduler would take the cheaper victim, and then be refused that node.
			s.Apply(with("first", "3", "priorityClassName: urgent"))
			s.expect("the preemptor's node", []string{s.awaitNode("first")}, "n2")
			s.Apply(with("second", "3", "priorityClassName: urgent"))
			s.Eventually(func() error {
				if s.Kubectl("get", "pod", "second", "-o", "jsonpath={.status.conditions[0].reason}") != "Unschedulable" {
					return errors.New("the second has yet to be tried")
				}
				return nil
			})
			s.expect("pods, with their nominated nodes and times of deletion", strings.Fields(s.Kubectl("get", "pods", "-o",
				"jsonpath={range .items[?(@.metadata.name!='first')]}{.metadata.name}{.status.nominatedNodeName}{.metadata.deletionTimestamp} {end}")), "cheap", "second")
		})
	}
}

func (s story) awaitNode(pod string) (node string) {
	s.t.Helper()
	s.Eventually(func() error {
		if node = s.Kubectl("get", "pod", pod, "-o", "jsonpath={.spec.nodeName}"); node == "" {
			return fmt.Errorf("%s has no node", pod)
		}
		return nil
	})
	return node
}

// get waits until a URL on loopback answers.
func (s story) get(url string) (body string) {
	s.t.Helper()
	s.Eventually(func() error {
		response, err := http.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		data, err := io.ReadAll(response.Body)
		body = string(data)
		return err
	})
	return body
}

type runningExtender struct {
	*plane.Process
	url string
}

// extendScheduler changes no more of the configuration in deploy than its address, its
// cache mode and its patience, as a busy machine must not make the extender fail open.
func (s story) extendScheduler(server *plane.Server, mode, cached string) runningExtender {
	s.t.Helper()
	address := s.FreeAddress()
	extender := runningExtender{s.Run("berth-extender", "--mode", mode, "--server", server.GRPC, "--listen", address, "--timeout", "50s"), "http://" + address}
	s.get(extender.url + "/healthz")
	file, err := os.ReadFile("../../deploy/scheduler/config.yaml")
	s.must(err)
	config := string(file)
	for from, to := range map[string]string{
		"127.0.0.1:7402": address, "nodeCacheCapable: true": "nodeCacheCapable: " + cached, "httpTimeout: 500ms": "httpTimeout: 1m",
	} {
		if !strings.Contains(config, from) {
			s.t.Fatalf("the scheduler's configuration has no %q", from)
		}
		config = strings.ReplaceAll(config, from, to)
	}
	s.RestartScheduler(config)
	return extender
}

func (s story) hold(server *plane.Server, name, cpu, node string) {
	s.t.Helper()
	s.converges(server)
	answer, err := server.Placement().Schedule(s.t.Context(), s.reservation(name, cpu, node))
	if err != nil || answer.GetReservation() != name {
		s.t.Fatalf("nothing is held for %s: %v, %v", name, answer, err)
	}
}

func (s story) takesItsHold(server *plane.Server, name, cpu, node string) {
	s.t.Helper()
	s.must(s.createPod(name, cpu))
	s.Eventually(func() error {
		found, err := server.Reservations().ListReservations(s.t.Context(), &berthv1.ListReservationsRequest{Ids: []string{name}})
		if err == nil && found.GetReservations()[0].GetHolds()[0].GetState() != berthv1.HoldState_HOLD_STATE_USED {
			err = fmt.Errorf("the hold is not used: %v", found)
		}
		return err
	})
	if got := s.Kubectl("get", "pod", name, "-o", "jsonpath={.spec.nodeName}"); got != node {
		s.t.Fatalf("%s is on %q, and its hold was on %s", name, got, node)
	}
}

func (s story) awaitPlaced(pods int) {
	s.t.Helper()
	s.Eventually(func() error {
		if got := s.observed(); got[placed] != pods {
			return fmt.Errorf("want %d pods placed: %v", pods, got)
		}
		return nil
	})
}
