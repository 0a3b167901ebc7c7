package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Status prints what the inventory holds, and how its mirror fares.
func Status(p *Printer, status *berthv1.StatusResponse) {
	var rows [][]styled
	row := func(name string, value styled) { rows = append(rows, []styled{p.paint(dim, name), value}) }
	row("revision", plain(fmt.Sprint(status.GetRevision())))
	row("objects", plain(byName(status.GetObjects())))
	replica := status.GetReplica()
	switch {
	case replica.GetState().GetStale():
		row("replica", p.paint(red, "stale")+plain(" since "+timeOf(replica.GetState().GetSince().AsTime())+": "+replica.GetCause()))
	case replica.GetLeads():
		row("replica", p.paint(green, "current")+", and the leader")
	case replica != nil:
		row("replica", p.paint(green, "current"))
	}
	if mirror := status.GetMirror(); mirror != nil {
		row("cluster", plain(mirror.GetApiServer()))
		state := mirror.GetState()
		switch {
		case !status.GetReady():
			row("mirror", p.paint(yellow, "not ready")+plain(": "+mirror.GetCause()))
		case state.GetStale():
			row("mirror", p.paint(red, "stale")+plain(" since "+timeOf(state.GetSince().AsTime())+": "+mirror.GetCause()))
		default:
			row("mirror", p.paint(green, "current"))
		}
		for _, reason := range slices.Sorted(maps.Keys(unreadReasons)) {
			if kinds := unreadFor(state, reason); kinds != "" {
				row(unreadReasons[reason], plain(kinds))
			}
		}
	}
	if a := status.GetAgreement(); a != nil {
		share := func(t *berthv1.Tally) string {
			return fmt.Sprintf("%d of %d agree", t.GetAgreed(), t.GetAgreed()+t.GetMismatched())
		}
		if a.Rate == nil {
			row("agreement", "nothing checked yet")
		} else {
			row("agreement", plain(fmt.Sprintf("%.2f%%", 100*a.GetRate())))
			row("bindings", plain(fmt.Sprintf("%s, %d on a node with the top score", share(a.GetBindings()), a.GetTopScored())))
			row("unschedulable", plain(share(a.GetUnschedulable())))
		}
		if len(a.GetSkipped()) > 0 {
			row("not counted", plain(byName(a.GetSkipped())))
		}
	}
	p.table(nil, rows)

	for _, m := range status.GetAgreement().GetMismatches() {
		p.heading(fmt.Sprintf("Mismatch: %s at revision %d, %s", m.GetPod(), m.GetRevision(), timeOf(m.GetTime().AsTime())))
		p.printf("  cluster: %s\n  Berth:   %s\n  %s\n", m.GetCluster(), m.GetBerth(), shellLine(m.GetCommand()...))
	}
}

// byName writes "3 Node, 8 Pod".
func byName[N int32 | uint64](counts map[string]N) string {
	if len(counts) == 0 {
		return "none"
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(parts, ", ")
}

var unreadReasons = map[berthv1.UnreadReason]string{
	berthv1.UnreadReason_UNREAD_REASON_FORBIDDEN:     "forbidden",
	berthv1.UnreadReason_UNREAD_REASON_OTHER_VERSION: "in another version",
	berthv1.UnreadReason_UNREAD_REASON_NOT_SERVED:    "not served",
}

func unreadFor(state *berthv1.MirrorState, reason berthv1.UnreadReason) string {
	var kinds []string
	for _, unread := range state.GetUnread() {
		if unread.GetReason() == reason {
			kinds = append(kinds, unread.GetKind())
		}
	}
	return strings.Join(kinds, ", ")
}
