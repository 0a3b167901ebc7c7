package render

import (
	"fmt"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// CanReach prints whether a connection is allowed, and what decides at each end.
func CanReach(p *Printer, request *berthv1.CanReachRequest, r *berthv1.CanReachResponse) {
	row := func(direction string, end *berthv1.NetworkEndpoint, v *berthv1.NetworkVerdict) []styled {
		verdict, why := p.paint(green, "allowed"), "no policy restricts it"
		switch {
		case end.GetWorkload() == nil:
			why = end.GetIp() + " is not a pod"
		case v.GetPolicy() != nil:
			why = fmt.Sprintf("by %s of %s", v.GetRule(), objectText(v.GetPolicy()))
		case !v.GetAllowed():
			names := make([]string, len(v.GetIsolating()))
			for i, policy := range v.GetIsolating() {
				names[i] = objectText(policy)
			}
			verdict = p.paint(red, "denied")
			why = fmt.Sprintf("no rule of %s allows this peer on %d/%s", strings.Join(names, " or "), r.GetPort(), r.GetProtocol())
		}
		return []styled{styled(direction), verdict, plain(why)}
	}
	printYesOrNo(p, r.GetAllowed())
	p.table(nil, [][]styled{row("egress", request.GetFrom(), r.GetEgress()), row("ingress", request.GetTo(), r.GetIngress())})
	printNotes(p, r)
}
