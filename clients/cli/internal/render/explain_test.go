package render

import (
	"strings"
	"testing"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func fixedBy(kind berthv1.EditKind, class berthv1.CostClass) *berthv1.ExplainResponse {
	return &berthv1.ExplainResponse{Fixes: []*berthv1.Fix{{CostClass: class, Edits: []*berthv1.Edit{{Kind: kind, Description: "the fix"}}}}}
}

func TestANewKindOfNodeComesBeforeAGraveFixOnly(t *testing.T) {
	for class, nodeFirst := range map[berthv1.CostClass]bool{berthv1.CostClass_COST_CLASS_MARGIN: false, berthv1.CostClass_COST_CLASS_DATA: true} {
		e := fixedBy(berthv1.EditKind_EDIT_KIND_EDIT_STORAGE, class)
		e.MoreNodes, e.NoNode = berthv1.MoreNodes_MORE_NODES_ONLY_OF_NEW_KIND, []string{"it takes the node"}
		var brief, full strings.Builder
		printCause(NewPrinter(&brief), e)
		explanation{Printer: NewPrinter(&full), ExplainResponse: e}.printFixes()
		for _, text := range []string{brief.String(), full.String()} {
			if strings.Count(text, "the node") != 1 || strings.Index(text, "the node") < strings.Index(text, "the fix") != nodeFirst {
				t.Errorf("%s:\n%s", class, text)
			}
		}
	}
}

func TestOneNodeIsNotPromisedToTakeAWholeGroup(t *testing.T) {
	e := fixedBy(berthv1.EditKind_EDIT_KIND_ADD_NODE, berthv1.CostClass_COST_CLASS_MONEY)
	for pods, warned := range map[int]bool{1: false, 5: true} {
		var out strings.Builder
		group := &berthv1.PendingGroup{Workload: "Deployment/shop/web", Pods: make([]string, pods), Explanation: e}
		if printPending(NewPrinter(&out), []*berthv1.PendingGroup{group, group}, false); strings.Contains(out.String(), "berth provision") != warned {
			t.Errorf("%d pods:\n%s", pods, &out)
		}
	}
}
