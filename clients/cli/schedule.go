package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) scheduleCommand() *cobra.Command {
	var q question
	var allOrNothing, reserve bool
	var id string
	cmd := &cobra.Command{
		Use:   "schedule (-f PATH | KIND/NAME)",
		Short: "Say where a workload's pods would run",
		Long: `Decide each pod as kube-scheduler would, each seeing those before it. Of a
workload that already runs, only the replicas that it lacks are placed. Nothing is
changed, unless --reserve is given: the server then holds each placed pod's room
until the pod is bound or the time is up. The exit status is 0 if every pod is
placed, and 1 if not.`,
		Example: `  berth schedule -f deployment.yaml --inventory cluster.yaml
  berth schedule deployment/api -n shop --replicas 30
  berth schedule -f job.yaml --reserve --reservation-id nightly --ttl 10m --all-or-nothing
  helm template ./chart | berth schedule -f - -n shop -o wide`,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	s.workloadFlags(cmd, &q, "replicas", "candidates", "admitted")
	cmd.Flags().BoolVar(&allOrNothing, "all-or-nothing", false, "place no pod unless all fit")
	cmd.Flags().BoolVar(&reserve, "reserve", false, "hold the room of each pod that is placed")
	cmd.Flags().StringVar(&id, "reservation-id", "", "call the reservation `ID`, so that repeating the command holds no more (default random)")
	ttl := ttlFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var terms *berthv1.Reserve
		if reserve {
			terms = &berthv1.Reserve{Id: id, Ttl: ttl()}
		} else if id != "" || ttl() != nil {
			return errors.New("--reservation-id and --ttl need --reserve")
		}
		if err := s.read(cmd, &q, args); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Schedule(cmd.Context(), &berthv1.ScheduleRequest{
				View: q.view, Workload: q.workload, SchedulerConfig: q.config,
				Profile: q.profile, CandidateNodes: q.candidates, Admitted: q.admitted, AllOrNothing: allOrNothing, Reserve: terms,
			})
			if err != nil {
				return err
			}
			s.printCaveats(response, response.GetDecisions()...)
			if response.GetReservation() != "" && len(s.inventory) > 0 {
				s.warn("with --inventory the reservation ends with this command: use a server to keep it")
			}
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
	if id := response.GetReservation(); id != "" {
		s.out.printf("Held until %s. Pods claim it by name, or by the annotation berth/reservation: %s\n", localTime(response.GetExpireTime()), s.out.paint(bold, id))
	} else if claims := countIf(decisions, onItsHold); claims > 0 {
		s.out.printf("%s would go where a reservation holds room.\n", count(claims, "pod"))
	}
}

func onItsHold(d *berthv1.Decision) bool {
	return placed(d) && d.GetHold().GetNode() == d.GetNode()
}
