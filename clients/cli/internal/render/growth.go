package render

import (
	"cmp"
	"fmt"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// money has no currency, as catalogues name none.
func money(hourly, monthly float64) string {
	return fmt.Sprintf("%.2f an hour, %.0f a month", hourly, monthly)
}

func nodesIn(g *berthv1.Growth) (nodes int32) {
	for _, a := range g.GetAdd() {
		nodes += a.GetCount()
	}
	return nodes
}

// costOf ends a sentence about some new nodes.
func costOf(g *berthv1.Growth) string {
	switch {
	case !g.GetUnpriced():
		return "for " + money(g.GetHourlyCost(), g.GetMonthlyCost())
	case g.GetHourlyCost() > 0:
		return "for " + money(g.GetHourlyCost(), g.GetMonthlyCost()) + " on those that have a price"
	}
	return "chosen by size, as no prices are known (see --catalog)"
}

// printGrowth prints what NodePools would do, if anything.
func printGrowth(p *Printer, g *berthv1.Growth) {
	if nodes := nodesIn(g); nodes > 0 {
		p.printf("\n%s, %s.\n", p.paint(bold, "NodePools add "+count(nodes, "node")), costOf(g))
		printNewNodes(p, g)
	}
	printGrowthCaveats(p, g)
}

// growthLines is the short form, for a comment.
func growthLines(g *berthv1.Growth) (lines []string) {
	if nodes := nodesIn(g); nodes > 0 {
		lines = append(lines, fmt.Sprintf("NodePools add %s, %s.", count(nodes, "node"), costOf(g)))
	}
	for _, why := range g.GetStopped() {
		lines = append(lines, sentence(why))
	}
	return lines
}

// printNewNodes leaves out the columns that no node has a value in.
func printNewNodes(p *Printer, g *berthv1.Growth) {
	header, rows := []string{"COUNT"}, make([][]styled, len(g.GetAdd()))
	for i, a := range g.GetAdd() {
		rows[i] = []styled{number(a.GetCount())}
	}
	for _, column := range []struct {
		title string
		cell  func(*berthv1.Purchase) string
	}{
		{"POOL", (*berthv1.Purchase).GetPool}, {"TYPE", (*berthv1.Purchase).GetInstanceType}, {"ZONE", (*berthv1.Purchase).GetZone},
		{"CAPACITY", (*berthv1.Purchase).GetCapacityType},
		{"HOURLY EACH", func(a *berthv1.Purchase) string {
			return strings.TrimPrefix(string(price(a.GetHourlyPrice()))+" ", "0 ")
		}},
		{"TEMPLATE", (*berthv1.Purchase).GetTemplate},
	} {
		if countIf(g.GetAdd(), func(a *berthv1.Purchase) bool { return column.cell(a) != "" }) == 0 {
			continue
		}
		header = append(header, column.title)
		for i, a := range g.GetAdd() {
			rows[i] = append(rows[i], plain(cmp.Or(strings.TrimSpace(column.cell(a)), "-")))
		}
	}
	printRows(p, header, rows, "all")
}

func printGrowthCaveats(p *Printer, g *berthv1.Growth) {
	if starting := g.GetStarting(); len(starting) > 0 {
		shown, _ := firstFew(p, starting, 3)
		p.printf("It counts on %s still starting: %s.\n", count(len(starting), "node"), someOf(shown, int32(len(starting))))
	}
	for _, why := range g.GetStopped() {
		p.printf("%s\n", p.paint(yellow, sentence(why)))
	}
	for _, note := range asNotes(g.GetAssumed()) {
		p.printf("%s\n", p.paint(dim, note))
	}
}
