package e2e_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s story) label(path, key, value string) error {
	return s.Call(http.MethodPatch, path, map[string]any{"metadata": map[string]any{"labels": map[string]string{key: value}}}, nil)
}

func TestTheMirrorConvergesAfterRestartsDuringChanges(t *testing.T) {
	s := newStory(t)
	s.addNodes("stays", "goes-without-berth", "goes-without-a-watch")
	server := s.mirror()
	random := rand.New(rand.NewPCG(1, 1))
	changes := s.keepCalling(1, func(int) bool {
		name := fmt.Sprint("churn-", random.IntN(12))
		path := []string{"/api/v1/nodes/", "/api/v1/namespaces/" + s.Namespace + "/pods/"}[random.IntN(2)] + name
		switch random.IntN(5) {
		case 0:
			return s.Call(http.MethodPost, "/api/v1/nodes", corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil) == nil
		case 1:
			return s.createPod(name, "100m") == nil
		case 2:
			return s.Call(http.MethodDelete, path+"?gracePeriodSeconds=0", nil, nil) == nil
		}
		return s.label(path, "change", fmt.Sprint(random.Uint32())) == nil
	})

	changes.await(30)
	server.Kill()
	s.Kubectl("delete", "node", "goes-without-berth")
	changes.await(30)
	server.Restart()
	changes.await(30)

	listed := s.status(server).GetMirror().GetLists()
	s.RestartAPIServer()
	s.must(s.Call(http.MethodDelete, "/api/v1/nodes/goes-without-a-watch", nil, nil)) // as a rule, Berth is still pausing
	changes.await(30)
	changes.stop()

	s.converges(server)
	if now := s.status(server).GetMirror().GetLists(); now <= listed {
		t.Errorf("the mirror has listed %d times, and had %d before it lost its watches", now, listed)
	}
	s.addNodes("watched-again")
	s.converges(server)
}

func TestRacingCallersGetExactlyTheLastSlots(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1", "n2", "n3")
	server := s.mirror()
	s.Apply(web(5, ""))
	used := map[string]int{}
	for _, node := range s.rollsOut() {
		used[node]++
	}
	s.converges(server)

	var callers sync.WaitGroup
	answers, start := make([]*berthv1.ScheduleResponse, 64), make(chan struct{})
	for i := range answers {
		client := s.Dial(server.GRPC)
		callers.Go(func() {
			<-start
			var err error
			if answers[i], err = client.Placement().Schedule(t.Context(), s.reservation(fmt.Sprint("racer-", i), "1")); err != nil {
				t.Error(err)
			}
		})
	}
	close(start)
	callers.Wait()

	told := map[string]string{}
	for _, answer := range answers {
		if id := answer.GetReservation(); id != "" {
			told[id] = answer.GetDecisions()[0].GetNode()
			used[told[id]]++
		}
	}
	if want := map[string]int{"n1": 4, "n2": 4, "n3": 4}; !maps.Equal(used, want) {
		t.Errorf("pods and holds take %v CPUs, want %v", used, want)
	}
	found, err := server.Reservations().ListReservations(t.Context(), &berthv1.ListReservationsRequest{})
	s.must(err)
	kept := map[string]string{}
	for _, r := range found.GetReservations() {
		kept[r.GetId()] = r.GetHolds()[0].GetNode()
	}
	if !maps.Equal(kept, told) {
		t.Errorf("the server holds %v, and callers were told %v", kept, told)
	}
}

func TestAgreementWithTheSchedulerIsFull(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1", "n2")
	server := s.mirror()

	// A busy server skips verdicts, so pods come a few at a time until enough are checked.
	var agreement *berthv1.Agreement
	var pods uint64
	check := func(cpu string, tally func(*berthv1.Agreement) *berthv1.Tally) {
		s.Eventually(func() error {
			agreement = s.status(server).GetAgreement()
			seen := agreement.GetBindings().GetAgreed() + agreement.GetUnschedulable().GetAgreed()
			for _, skipped := range agreement.GetSkipped() {
				seen += skipped
			}
			switch {
			case len(agreement.GetMismatches()) > 0:
				t.Fatalf("Berth disagrees: %v", agreement)
			case tally(agreement).GetAgreed() >= 5:
				return nil
			case pods < seen+5:
				pods++
				s.must(s.createPod(fmt.Sprint("pod-", pods), cpu))
			}
			return fmt.Errorf("after %d pods: %v", pods, agreement)
		})
	}
	check("100m", (*berthv1.Agreement).GetBindings)
	check("5", (*berthv1.Agreement).GetUnschedulable)
	if agreement.GetRate() != 1 {
		t.Errorf("the rate is not 1: %v", agreement)
	}
}
