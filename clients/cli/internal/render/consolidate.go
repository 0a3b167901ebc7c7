package render

import (
	"cmp"
	"slices"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Consolidate prints the nodes that can go or be replaced, and why the others stay.
func Consolidate(p *Printer, r *berthv1.ConsolidateResponse) {
	headline, changed := "No node can go", len(r.GetRemove())+len(r.GetReplace())
	if len(r.GetRemove()) > 0 {
		headline = count(len(r.GetRemove()), "node") + " can go"
	}
	if len(r.GetReplace()) > 0 {
		headline += ", and " + count(len(r.GetReplace()), "node") + " can be replaced by cheaper ones"
	}
	switch saving, unpriced := money(r.GetHourlySaving(), r.GetMonthlySaving()), int(r.GetUnpricedNodes()); {
	case changed == 0:
		p.printf("%s.\n", p.paint(bold, headline))
	case unpriced == 0:
		p.printf("%s, which saves %s.\n", p.paint(bold, headline), saving)
	case unpriced < changed:
		p.printf("%s, which saves %s, and more on the %d that have no price.\n", p.paint(bold, headline), saving, unpriced)
	default:
		p.printf("%s. Berth has only their sizes, and no prices (see --catalog).\n", p.paint(bold, headline))
	}
	printNames(p, "Cordon these, and drain them in this order, each once the pods of the one before are ready", r.GetRemove())
	replaced := map[string]bool{}
	section(p, "Then add a node, and drain the one that it replaces", []string{"NODE", "BY", "ZONE", "CAPACITY", "SAVES HOURLY"}, r.GetReplace(), func(n *berthv1.NodeReplacement) []styled {
		with, saving := n.GetWith(), styled("-")
		if replaced[n.GetNode()] = true; with.GetHourlyPrice() > 0 {
			saving = price(n.GetSaving())
		}
		return []styled{plain(n.GetNode()), plain(cmp.Or(with.GetInstanceType(), "one like "+with.GetTemplate())), plain(with.GetZone()), plain(with.GetCapacityType()), saving}
	})
	if p.Wide {
		printDecisionSection(p, "Where the pods go", r.GetDisplaced())
	}
	kept := slices.DeleteFunc(slices.Clone(r.GetKept()), func(k *berthv1.KeptNode) bool { return replaced[k.GetNode()] })
	section(p, "Keep", nil, kept, func(k *berthv1.KeptNode) []styled { return []styled{plain(k.GetNode()), plain(k.GetWhy())} })
}
