package render

import (
	"fmt"
	"slices"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Replay prints the workloads that fit differently or, if wide, all.
func Replay(p *Printer, r *berthv1.ReplayResponse) {
	all := r.GetWorkloads()
	changed, worse := countIf(all, (*berthv1.Comparison).GetChanged), countIf(all, (*berthv1.Comparison).GetWorse)
	colour := green
	if worse > 0 {
		colour = red
	}
	p.printf("%s\n", p.paint(colour, fmt.Sprintf("%d of %s changed, %d for the worse.", changed, count(len(all), "workload"), worse)))

	shown := slices.DeleteFunc(slices.Clone(all), func(w *berthv1.Comparison) bool { return !w.GetChanged() && !p.Wide })
	header := []string{"WORKLOAD", "PLACED", "FEASIBLE NODES", "ZONE SKEW", "MOST ON A NODE"}
	section(p, "Before and after", header, shown, func(w *berthv1.Comparison) []styled {
		cell := func(of func(*berthv1.Fit) string) styled {
			before, after := of(w.GetBefore()), of(w.GetAfter())
			if before != after {
				return p.paint(yellow, before+" → "+after)
			}
			return plain(after)
		}
		figure := func(of func(*berthv1.Fit) int32) styled {
			return cell(func(f *berthv1.Fit) string { return fmt.Sprint(of(f)) })
		}
		return []styled{
			plain(w.GetWorkload()), cell(func(f *berthv1.Fit) string { return fmt.Sprint(f.GetPlacedPods(), "/", f.GetPods()) }),
			figure((*berthv1.Fit).GetFeasibleNodes), figure((*berthv1.Fit).GetZoneSkew), figure((*berthv1.Fit).GetMostOnOneNode),
		}
	})
	failing := slices.DeleteFunc(shown, func(w *berthv1.Comparison) bool { return w.GetAfter().GetFits() })
	section(p, "Why pods go without a node", nil, failing, func(w *berthv1.Comparison) []styled {
		return []styled{plain(w.GetWorkload()), outcome(p, w.GetAfter().GetDecision()), plain(w.GetAfter().GetDecision().GetMessage())}
	})
}
