package render

import (
	"fmt"
	"slices"
	"time"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Resilience prints the losses that do harm or, if wide, all.
func Resilience(p *Printer, r *berthv1.ResilienceResponse) {
	losses := r.GetLosses()
	harmful := slices.DeleteFunc(slices.Clone(losses), func(l *berthv1.Loss) bool { return l.GetVerdict() != berthv1.Verdict_VERDICT_NO })
	if len(harmful) == 0 {
		p.printf("%s\n", p.paintAs(r.GetVerdict(), fmt.Sprintf("Every loss is survived, of %d tried.", len(losses))))
	} else {
		p.printf("%s\n", p.paint(red, fmt.Sprintf("Losses that do harm: %d of %d.", len(harmful), len(losses))))
	}
	if len(losses) > 0 {
		most := slices.MaxFunc(losses, func(a, b *berthv1.Loss) int { return int(nodesIn(a.GetGrowth()) - nodesIn(b.GetGrowth())) })
		if nodes := nodesIn(most.GetGrowth()); nodes > 0 {
			p.printf("It counts on NodePools adding up to %s, if %s fails, %s.\n", count(nodes, "node"), most.GetDomain(), costOf(most.GetGrowth()))
		}
	}
	shown, left := firstFew(p, harmful, 10)
	if p.Wide {
		shown = losses
	}
	for _, loss := range shown {
		printLoss(p, loss)
	}
	if left > 0 {
		p.printf("\nand %d more; -o wide lists all\n", left)
	}
}

func printLoss(p *Printer, loss *berthv1.Loss) {
	p.heading(fmt.Sprintf("If %s fails (%s)", loss.GetDomain(), count(loss.GetNodes(), "node")))
	var rows [][]styled
	for _, i := range loss.GetWorkloads() {
		detail := i.GetWhy()
		if detail == "" && i.GetHarmed() {
			detail = fmt.Sprintf("every replica is here: it heals by itself, but is down for up to %v and then until replacements are ready", time.Duration(i.GetHealSeconds())*time.Second)
		}
		if i.GetHarmed() || p.Wide {
			rows = append(rows, []styled{
				plain(i.GetWorkload()), number(i.GetLost()) + " of " + number(i.GetReplicas()), number(i.GetReplaced()), number(i.GetStranded()), plain(detail),
			})
		}
	}
	if rows != nil {
		printRows(p, []string{"WORKLOAD", "DOWN", "REPLACED", "STRANDED", "DETAIL"}, rows, "all")
	}
	for _, budget := range loss.GetBudgets() {
		p.printf("The budget %s %s.\n", budget.GetName(), describeBudget(budget))
	}
	if p.Wide {
		printGrowth(p, loss.GetGrowth())
	} else {
		printGrowthCaveats(p, loss.GetGrowth())
	}
}
