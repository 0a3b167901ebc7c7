package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) blameCommand() *cobra.Command {
	var q question
	var most uint32
	cmd := &cobra.Command{
		Use:   "blame (KIND/NAME | -f PATH)",
		Short: "Find the change with which a workload stopped fitting",
		Long: `Go back through the history until the workload fits. It does not fit if a replica
that it lacks, or the replacement of one that runs, would get no node. The exit
status is 0 if it fits now, and 1 if not.`,
		Example: `  berth blame deployment/search -n shop
  berth blame -f job.yaml --at '2026-03-01 09:30'`,
	}
	s.commonFlags(cmd, "wide")
	s.revisionFlag(cmd)
	s.schedulerFlags(cmd, &q)
	s.workloadFlags(cmd, &q, "replicas")
	cmd.Flags().Uint32Var(&most, "max-revisions", 100_000, "look back over at most `N` revisions")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.read(cmd, &q, args); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			done := s.showProgress(func() string { return "going back through the history" })
			response, err := c.Blame(cmd.Context(), &berthv1.BlameRequest{
				Revision: s.revision, Workload: q.workload, Profile: q.profile, SchedulerConfig: q.config, MaxRevisions: most,
			})
			if done(); err != nil {
				return err
			}
			s.printCaveats(response, response.GetNow().GetDecision())
			return cmp.Or(s.show(response, func() { s.printBlame(response) }), noIf(!response.GetNow().GetFits()))
		})
	}
	return cmd
}

func (s *session) printBlame(r *berthv1.BlameResponse) {
	switch culprit := r.GetCulprit(); {
	case r.GetNow().GetFits():
		s.out.printf("%s at revision %d: %s.\n", s.out.paint(green, r.GetWorkload()+" fits"), r.GetRevision(), describeFit(r.GetNow()))
		return
	case culprit == nil && r.GetEarliestRevision() == 0:
		s.out.printf("%s\n", s.out.paint(red, r.GetWorkload()+" has never fitted."))
	case culprit == nil:
		s.out.printf("%s Earlier ones were not tried.\n",
			s.out.paint(red, fmt.Sprintf("%s fits at no revision from %d to %d.", r.GetWorkload(), r.GetEarliestRevision(), r.GetRevision())))
	default:
		s.out.printf("%s\n\n", s.out.paint(red, fmt.Sprintf("%s stopped fitting at revision %d.", r.GetWorkload(), culprit.GetRevision())))
		s.printCommit(culprit)
		s.out.printf("\nBefore  %s\nAfter   %s\n", describeFit(r.GetBefore()), describeFit(r.GetAfter()))
	}
	s.out.printf("Now     %s\n        %s\n", describeFit(r.GetNow()), r.GetNow().GetDecision().GetMessage())
}

func describeFit(fit *berthv1.Fit) string {
	return fmt.Sprintf("%d of %s placed, %s", fit.GetPlacedPods(), count(fit.GetPods(), "pod"), count(fit.GetFeasibleNodes(), "feasible node"))
}
