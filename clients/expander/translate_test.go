package expander

import (
	"testing"

	"github.com/berthproject/berth/proto/grpcplugin"
)

// They would take the pods that a group cannot, and so make every group look enough.
func TestPlannedNodesAreLeftOut(t *testing.T) {
	question, err := translate(&grpcplugin.BestOptionsRequest{
		Options:      []*grpcplugin.Option{{NodeGroupId: "g", NodeCount: 1, PodBytes: podsOf(t, 1, "")}},
		NodeBytesMap: map[string][]byte{"g": field(nil, 1, nil)},
	}, nil)
	if err != nil || !question.GetView().GetWithoutPlanned() {
		t.Errorf("the view is %v (%v)", question.GetView(), err)
	}
}
