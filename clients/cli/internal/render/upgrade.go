package render

import (
	"fmt"
	"slices"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Upgrade prints whether replacing some nodes completes, and what it does on the way.
func Upgrade(p *Printer, r *berthv1.UpgradeResponse) {
	nodes, blocked := count(len(r.GetSteps()), "node"), r.GetBlocked()
	headline := "The upgrade of " + nodes + " completes."
	if len(blocked) > 0 {
		first := slices.IndexFunc(r.GetSteps(), (*berthv1.UpgradeStep).GetBlocked)
		headline = fmt.Sprintf("The upgrade of %s blocks at node %d, %s.", nodes, first+1, r.GetSteps()[first].GetNode())
	} else if harm := failures(r); harm != "" {
		headline = "The upgrade of " + nodes + " completes, and leaves " + harm + "."
	}
	p.printf("%s\nPlayed %s. At its peak it has %s.\n", p.paintAs(r.GetVerdict(), headline), r.GetStrategy(), count(r.GetPeakExtraNodes(), "extra node"))
	printBlocks(p, blocked)
	printFailures(p, "Why pods do not run in the end", r.GetStranded())
	printNames(p, "Lost, with no controller to replace them", r.GetLost())
	section(p, "Down until their replacements are ready", []string{"WORKLOAD", "REPLICAS", "WHILE DRAINING"}, r.GetOutages(), func(o *berthv1.UpgradeOutage) []styled {
		return []styled{plain(o.GetWorkload()), number(o.GetReplicas()), plain(o.GetNode())}
	})
	if moves := r.GetMoves(); p.Wide {
		section(p, "Pods that move more than once", []string{"POD", "TIMES"}, moves, func(m *berthv1.RepeatedMove) []styled {
			return []styled{plain(m.GetPod()), number(m.GetTimes())}
		})
	} else if len(moves) > 0 {
		p.printf("\nMoved more than once: %s, such as %s (%d times); -o wide lists all.\n", count(len(moves), "pod"), moves[0].GetPod(), moves[0].GetTimes())
	}
	section(p, "Steps", []string{"ROUND", "NODE", "EVICTS", "WAITING", ""}, r.GetSteps(), func(s *berthv1.UpgradeStep) []styled {
		row := []styled{number(s.GetRound()), plain(s.GetNode()), number(s.GetMovedPods()), number(s.GetWaitingPods()), ""}
		if s.GetBlocked() {
			row[len(row)-1] = p.paint(red, "blocks")
		}
		return row
	})
	printGrowth(p, r.GetGrowth())
	printRemarks(p, asNotes(r.GetNotes())...)
}

// printBlocks gives the blocks that share a remedy once.
func printBlocks(p *Printer, blocked []*berthv1.UpgradeBlock) {
	var firsts []*berthv1.UpgradeBlock
	others := map[string]int{}
	for _, b := range blocked {
		if others[b.GetRemedy()]++; others[b.GetRemedy()] == 1 || b.GetRemedy() == "" || p.Wide {
			firsts = append(firsts, b)
		}
	}
	shown, left := firstFew(p, firsts, 5)
	for i, b := range shown {
		if i == 0 {
			p.heading("Where it blocks")
		}
		p.printf("  %s: %s\n", b.GetNode(), b.GetReason())
		if b.GetRemedy() == "" {
			continue
		}
		if more := others[b.GetRemedy()] - 1; more > 0 && !p.Wide {
			p.printf("    Likewise at %s.\n", count(more, "more node"))
		}
		p.printf("    Remedy, proven by playing it again: %s.\n", b.GetRemedy())
		if len(b.GetCommand()) > 0 {
			p.printf("    %s\n", p.paint(dim, shellLine(b.GetCommand()...)))
		}
	}
	if left > 0 {
		p.printf("  and %d more; -o wide lists all\n", left)
	}
}
