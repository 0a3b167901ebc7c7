package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	corev1 "k8s.io/api/core/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestBlameNamesATaintAmongAThousandChanges(t *testing.T) {
	const others, changes = 40, 1000
	s := newStory(t)
	s.AddNode("guilty", map[string]string{"pool": "web"})
	for i := range others {
		s.AddNode(fmt.Sprint("other-", i), nil)
	}
	server := s.mirror()
	s.Apply(web(2, "nodeSelector: {pool: web},"))
	s.rollsOut()

	// Each has a label of its own, so that none is lost when changes share a revision.
	for i := range changes {
		s.must(s.label(fmt.Sprint("/api/v1/nodes/other-", i%others), fmt.Sprint("change-", i), "made"))
		switch i {
		case 100: // it has stopped fitting once before
			s.Kubectl("label", "node", "guilty", "pool-")
			s.converges(server)
		case 200:
			s.Kubectl("label", "node", "guilty", "pool=web")
			s.converges(server)
		case 500:
			s.Kubectl("taint", "node", "guilty", "repairs=disk:NoSchedule")
		case 700: // and the latest taint is harmless
			s.AddNode("innocent", nil, corev1.Taint{Key: "repairs", Value: "disk", Effect: corev1.TaintEffectNoSchedule})
		}
	}
	s.converges(server)

	out, fits := s.Berth("blame", "deployment/web", "-n", s.Namespace, "--server", server.GRPC, "-o", "json")
	var blame berthv1.BlameResponse
	s.must(protojson.Unmarshal([]byte(out), &blame))
	named := blame.GetCulprit().GetChanges()
	if fits || len(named) != 1 || len(named[0].GetFields()) != 1 {
		t.Fatalf("want one field of one object blamed:\n%s", out)
	}
	field := named[0].GetFields()[0]
	if named[0].GetRef().GetName() != "guilty" || named[0].GetActor() != "kubectl-taint" ||
		!strings.HasPrefix(field.GetPath(), "spec.taints") || !strings.Contains(field.GetPath()+field.GetAfter(), "repairs") {
		t.Errorf("blamed %v, want kubectl-taint's taint on guilty", named[0])
	}
	if before, after := blame.GetBefore().GetFeasibleNodes(), blame.GetAfter().GetFeasibleNodes(); before != 1 || after != 0 {
		t.Errorf("the feasible nodes went from %d to %d, want from 1 to 0", before, after)
	}
}
