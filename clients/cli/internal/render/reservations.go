package render

import (
	"fmt"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Reservations gives a row to each reservation or, if told to or wide, to each hold.
func Reservations(p *Printer, reservations []*berthv1.Reservation, eachHold bool) {
	var rows [][]styled
	switch {
	case len(reservations) == 0:
		p.printf("No reservations.\n")
	case eachHold || p.Wide:
		for _, r := range reservations {
			for _, h := range r.GetHolds() {
				state := enumText(h.GetState(), "HOLD_STATE_")
				if h.GetClaimant() != "" {
					state += " by " + h.GetClaimant()
				}
				rows = append(rows, []styled{plain(r.GetId()), plain(h.GetPod()), plain(h.GetNode()), plain(state), plain(localTime(r.GetExpireTime()))})
			}
		}
		p.table([]string{"RESERVATION", "POD", "NODE", "STATE", "EXPIRES"}, rows)
	default:
		for _, r := range reservations {
			row := []styled{plain(r.GetId())}
			for state := berthv1.HoldState_HOLD_STATE_HELD; state <= berthv1.HoldState_HOLD_STATE_LOST; state++ {
				row = append(row, number(holdsIn(r, state)))
			}
			rows = append(rows, append(row, plain(localTime(r.GetExpireTime()))))
		}
		p.table([]string{"RESERVATION", "HELD", "CLAIMED", "USED", "LOST", "EXPIRES"}, rows)
	}
}

// Renewed prints a reservation's new end.
func Renewed(p *Printer, r *berthv1.Reservation) {
	p.printf("Reservation %s now lasts until %s.\n", r.GetId(), localTime(r.GetExpireTime()))
}

// LostHolds returns the warning, if any, for the holds that a reservation has lost.
func LostHolds(r *berthv1.Reservation) []string {
	lost := holdsIn(r, berthv1.HoldState_HOLD_STATE_LOST)
	if lost == 0 {
		return nil
	}
	return []string{fmt.Sprintf("it has lost %d of %s", lost, count(len(r.GetHolds()), "hold"))}
}

// Released prints whether there was a reservation to end.
func Released(p *Printer, id string, r *berthv1.ReleaseResponse) {
	if r.GetReleased() {
		p.printf("Released %s at revision %d.\n", id, r.GetRevision())
	} else {
		p.printf("There is no reservation %s; nothing changed.\n", id)
	}
}

func holdsIn(r *berthv1.Reservation, state berthv1.HoldState) int {
	return countIf(r.GetHolds(), func(h *berthv1.Hold) bool { return h.GetState() == state })
}
