package e2e_test

import (
	"fmt"
	"net/http"
	"os"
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
			s.extendScheduler(server, cached)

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

// extendScheduler changes no more of the configuration in deploy than its address, its
// cache mode and its patience, as a busy machine must not make the extender fail open.
func (s story) extendScheduler(server *plane.Server, cached string) {
	s.t.Helper()
	address := s.FreeAddress()
	s.Run("berth-extender", "--mode", "enforce", "--server", server.GRPC, "--listen", address, "--timeout", "50s")
	s.Eventually(func() error {
		response, err := http.Get("http://" + address + "/healthz")
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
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
