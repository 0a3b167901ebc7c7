package render

import (
	"cmp"
	"fmt"
	"maps"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Capacity prints how many more replicas fit, and what stops the next.
func Capacity(p *Printer, r *berthv1.CapacityResponse) {
	room := "Room for " + count(r.GetReplicas(), "more replica")
	if len(r.GetShares()) > 1 {
		room += ", in " + count(r.GetSets(), "set")
	}
	if r.GetReplicas() == 0 && r.GetFeasibleNodes() == 0 {
		p.printf("%s on any of %s.\n", p.paint(red, "No room for another replica"), count(r.GetConsideredNodes(), "node"))
	} else {
		p.printf("%s. The first fits %d of %s.\n", p.paint(bold, room), r.GetFeasibleNodes(), count(r.GetConsideredNodes(), "node"))
	}
	spare, all := r.GetReplicasOverPlaceholders(), r.GetReplicasByPreempting()
	if spare > 0 {
		p.printf("%d more fit by preempting placeholders, which keep room for that: %d in all.\n", spare, r.GetReplicas()+spare)
	}
	if all > spare {
		p.printf("%d more fit by preempting pods of lower priority, which may then not run: %d in all.\n", all-spare, r.GetReplicas()+all)
	}
	for _, share := range r.GetShares() {
		if surge := share.GetSurge(); surge > 0 {
			text := plain(fmt.Sprintf("A rollout of %s starts with %s: %d would fit.", share.GetWorkload(), count(surge, "extra pod"), share.GetSurgeFits()))
			if share.GetSurgeFits() < surge {
				text = p.paint(yellow, string(text))
			}
			p.printf("%s\n", text)
		}
	}
	if len(r.GetShares()) > 1 {
		section(p, "By workload", []string{"WORKLOAD", "PER SET", "REPLICAS"}, r.GetShares(), func(share *berthv1.CapacityShare) []styled {
			return []styled{plain(share.GetWorkload()), number(share.GetPerSet()), number(share.GetReplicas())}
		})
	}
	printGrowth(p, r.GetGrowth())
	if r.GetLimit() != nil {
		p.heading("What stops the next")
		printCause(p, r.GetLimit())
	}
	section(p, "By zone, the smallest first", []string{"ZONE", "PLACED", "ROOM BY ITSELF"}, r.GetZones(), func(z *berthv1.ZoneHeadroom) []styled {
		return []styled{plain(cmp.Or(z.GetZone(), "(none)")), number(z.GetPlaced()), number(z.GetRoom())}
	})
	var remarks []string
	for _, stranded := range r.GetStrandedDevices() {
		remarks = append(remarks, strandedRemark(stranded))
	}
	fragments := maps.Clone(r.GetFragments())
	if maps.DeleteFunc(fragments, func(_ string, left int64) bool { return left == 0 }); len(fragments) > 0 {
		remarks = append(remarks, "Left in pieces too small: "+amounts(fragments)+".")
	}
	if len(r.GetDaemonRequests()) > 0 {
		remarks = append(remarks, "DaemonSets take "+amounts(r.GetDaemonRequests())+".")
	}
	printRemarks(p, append(remarks, asNotes(r.GetNotes())...)...)
}
