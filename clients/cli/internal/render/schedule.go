package render

import (
	"fmt"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Schedule prints where each pod would run.
func Schedule(p *Printer, response *berthv1.ScheduleResponse) {
	decisions := response.GetDecisions()
	printNotes(p, response)
	if len(decisions) == 0 {
		p.printf("No pods to place at revision %d.\n", response.GetRevision())
		return
	}
	printDecisions(p, decisions)
	total := fmt.Sprintf("%d of %s placed", countIf(decisions, placed), count(len(decisions), "pod"))
	p.printf("\n%s at revision %d.\n", p.paint(bold, total), response.GetRevision())
	id, claims := response.GetReservation(), countIf(decisions, usesReservation)
	if id != "" {
		p.printf("Held until %s. Pods claim it by name, or by the annotation berth/reservation: %s\n", localTime(response.GetExpireTime()), p.paint(bold, id))
	} else if claims > 0 {
		p.printf("%s would go where a reservation holds room.\n", count(claims, "pod"))
	}
}

func usesReservation(d *berthv1.Decision) bool {
	return placed(d) && d.GetHold().GetNode() == d.GetNode()
}
