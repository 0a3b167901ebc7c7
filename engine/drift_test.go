package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestDaemonsThatHaveDriftedAreListedByName(t *testing.T) {
	var texts []string
	for i := range 4 {
		node, older := fmt.Sprint("n", i), ""
		if i%2 == 1 {
			older = "tolerations: [{key: other, operator: Exists}], "
		}
		pin := "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [" + node + "]}]}]}}}, "
		texts = append(texts, nodeYAML(node, "", "taints: [{key: x, effect: NoSchedule}]"),
			ownedPodYAML(fmt.Sprint("agent-", i), "DaemonSet/agent", "", "nodeName: "+node+", "+older+pin+asking("cpu: 1")))
	}
	result, err := inventoryOf(t, texts...).Audit(t.Context(), AuditQuestion{})
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, f := range result.Findings {
		for i := 0; f.Rule.ID == "drift-taints" && i < len(f.Evidence); i++ {
			listed = append(listed, strings.Fields(f.Evidence[i])[0])
		}
	}
	if want := []string{"agent-0", "agent-1", "agent-2", "agent-3"}; !slices.Equal(listed, want) {
		t.Errorf("it lists %q, want %q", listed, want)
	}
}
