package render

import (
	"fmt"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Blame prints the revision with which a workload stopped fitting.
func Blame(p *Printer, r *berthv1.BlameResponse) {
	culprit := r.GetCulprit()
	switch {
	case r.GetNow().GetFits():
		p.printf("%s at revision %d: %s.\n", p.paintAs(r.GetVerdict(), r.GetWorkload()+" fits"), r.GetRevision(), describeFit(r.GetNow()))
		return
	case culprit == nil && r.GetEarliestRevision() == 0:
		p.printf("%s\n", p.paint(red, r.GetWorkload()+" has never fitted."))
	case culprit == nil:
		p.printf("%s Earlier ones were not tried.\n",
			p.paint(red, fmt.Sprintf("%s fits at no revision from %d to %d.", r.GetWorkload(), r.GetEarliestRevision(), r.GetRevision())))
	default:
		p.printf("%s\n\n", p.paint(red, fmt.Sprintf("%s stopped fitting at revision %d.", r.GetWorkload(), culprit.GetRevision())))
		printCommit(p, culprit)
		p.printf("\nBefore  %s\nAfter   %s\n", describeFit(r.GetBefore()), describeFit(r.GetAfter()))
	}
	p.printf("Now     %s\n        %s\n", describeFit(r.GetNow()), r.GetNow().GetDecision().GetMessage())
}

func describeFit(fit *berthv1.Fit) string {
	return fmt.Sprintf("%d of %s placed, %s", fit.GetPlacedPods(), count(fit.GetPods(), "pod"), count(fit.GetFeasibleNodes(), "feasible node"))
}
