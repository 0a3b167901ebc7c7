package render

import (
	"slices"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Consolidate prints the nodes that can go, and why the others stay.
func Consolidate(p *Printer, r *berthv1.ConsolidateResponse) {
	if len(r.GetRemove()) == 0 {
		p.printf("%s\n", p.paint(bold, "No node can go."))
	} else {
		p.printf("%s, which saves %s.\n", p.paint(bold, count(len(r.GetRemove()), "node")+" can go"), price(r.GetSaving()))
	}
	printNames(p, "Remove", slices.Sorted(slices.Values(r.GetRemove())))
	printDecisionSection(p, "Their pods", r.GetDisplaced())
	section(p, "Keep", nil, r.GetKept(), func(k *berthv1.KeptNode) []styled { return []styled{plain(k.GetNode()), plain(k.GetWhy())} })
}
