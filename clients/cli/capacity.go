package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) capacityCommand() *cobra.Command {
	var q question
	cmd := &cobra.Command{
		Use:   "capacity (-f PATH | KIND/NAME...)",
		Short: "Count how many more replicas fit, and say what stops the next",
		Long: `Place more replicas until one does not fit. Several workloads are placed in
sets, in the proportion of their replica counts. The exit status is 1 if none fits.`,
		Example: `  berth capacity deployment/api -n shop
  berth capacity -f deployment.yaml --fail-nodes topology.kubernetes.io/zone=eu-1a`,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	s.workloadFlags(cmd, &q, "candidates", "admitted")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.read(cmd, &q, args); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Capacity(cmd.Context(), &berthv1.CapacityRequest{
				View: q.view, Workload: q.workload, SchedulerConfig: q.config, Profile: q.profile, CandidateNodes: q.candidates, Admitted: q.admitted,
			})
			if err != nil {
				return err
			}
			s.printCaveats(response, response.GetLimit().GetDecision())
			return cmp.Or(s.show(response, func() { s.printHeadroom(response) }), noIf(response.GetReplicas() == 0))
		})
	}
	return cmd
}

func (s *session) printHeadroom(r *berthv1.CapacityResponse) {
	room := "Room for " + count(r.GetReplicas(), "more replica")
	if len(r.GetShares()) > 1 {
		room += ", in " + count(r.GetSets(), "set")
	}
	if r.GetReplicas() == 0 && r.GetFeasibleNodes() == 0 {
		s.out.printf("%s on any of %s.\n", s.out.paint(red, "No room for another replica"), count(r.GetConsideredNodes(), "node"))
	} else {
		s.out.printf("%s. The first fits %d of %s.\n", s.out.paint(bold, room), r.GetFeasibleNodes(), count(r.GetConsideredNodes(), "node"))
	}
	for _, share := range r.GetShares() {
		if surge := share.GetSurge(); surge > 0 {
			text := plain(fmt.Sprintf("A rollout of %s starts with %s: %d would fit.", share.GetWorkload(), count(surge, "extra pod"), share.GetSurgeFits()))
			if share.GetSurgeFits() < surge {
				text = s.out.paint(yellow, string(text))
			}
			s.out.printf("%s\n", text)
		}
	}
	if len(r.GetShares()) > 1 {
		section(s, "By workload", []string{"WORKLOAD", "PER SET", "REPLICAS"}, r.GetShares(), func(share *berthv1.CapacityShare) []styled {
			return []styled{plain(share.GetWorkload()), number(share.GetPerSet()), number(share.GetReplicas())}
		})
	}
	if r.GetLimit() != nil {
		s.out.heading("What stops the next")
		s.printCause(r.GetLimit())
	}
	section(s, "By zone, the smallest first", []string{"ZONE", "PLACED", "ROOM BY ITSELF"}, r.GetZones(), func(z *berthv1.ZoneHeadroom) []styled {
		return []styled{plain(cmp.Or(z.GetZone(), "(none)")), number(z.GetPlaced()), number(z.GetRoom())}
	})
	var remarks []string
	if len(r.GetFragments()) > 0 {
		remarks = append(remarks, "Left in pieces too small: "+amounts(r.GetFragments())+".")
	}
	if len(r.GetDaemonRequests()) > 0 {
		remarks = append(remarks, "DaemonSets take "+amounts(r.GetDaemonRequests())+".")
	}
	s.printRemarks(append(remarks, asNotes(r.GetNotes())...)...)
}
