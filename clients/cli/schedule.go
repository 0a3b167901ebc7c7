package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) scheduleCommand() *cobra.Command {
	var q question
	var allOrNothing bool
	cmd := &cobra.Command{
		Use:   "schedule (-f PATH | KIND/NAME)",
		Short: "Say where a workload's pods would run",
		Long: `Decide each pod as kube-scheduler would, each seeing those before it. Of a
workload that already runs, only the replicas that it lacks are placed. Nothing is
changed. The exit status is 0 if every pod is placed, and 1 if not.`,
		Example: `  berth schedule -f deployment.yaml --inventory cluster.yaml
  berth schedule deployment/api -n shop --replicas 30
  helm template ./chart | berth schedule -f - -n shop -o wide`,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	s.workloadFlags(cmd, &q, "replicas", "candidates", "admitted")
	cmd.Flags().BoolVar(&allOrNothing, "all-or-nothing", false, "place no pod unless all fit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.read(cmd, &q, args); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Schedule(cmd.Context(), &berthv1.ScheduleRequest{
				View: q.view, Workload: q.workload, SchedulerConfig: q.config,
				Profile: q.profile, CandidateNodes: q.candidates, Admitted: q.admitted, AllOrNothing: allOrNothing,
			})
			if err != nil {
				return err
			}
			s.printCaveats(response, response.GetDecisions()...)
			return cmp.Or(s.show(response, func() { s.printSchedule(response) }), verdict(response.GetDecisions()))
		})
	}
	return cmd
}

func (s *session) printSchedule(response *berthv1.ScheduleResponse) {
	decisions := response.GetDecisions()
	s.printNotes(response)
	if len(decisions) == 0 {
		s.out.printf("No pods to place at revision %d.\n", response.GetRevision())
		return
	}
	s.printDecisions(decisions)
	total := fmt.Sprintf("%d of %s placed", countIf(decisions, placed), count(len(decisions), "pod"))
	s.out.printf("\n%s at revision %d.\n", s.out.paint(bold, total), response.GetRevision())
}
