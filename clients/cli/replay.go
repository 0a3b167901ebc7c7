package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) replayCommand() *cobra.Command {
	var q question
	var from, fromConfig, fromProfile string
	cmd := &cobra.Command{
		Use:   "replay (-f PATH | KIND/NAME...)",
		Short: "Compare how workloads fit before and after a change",
		Long: `Try each workload by itself, twice. Before is the inventory and scheduler as they are,
or as the --from flags say. After is with the change flags, --scheduler-config and
--profile. The exit status is 1 if more pods of any workload go without a node.`,
		Example: `  berth replay -f workloads/ --label disk-@pool=general
  berth replay -f workloads/ --scheduler-config packing.yaml
  berth replay -f workloads/ --from 168h`,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	s.workloadFlags(cmd, &q, "replicas")
	cmd.Flags().StringVar(&from, "from", "", "take as before the inventory at a `REVISION`, or at a time written as for --at")
	cmd.Flags().StringVar(&fromConfig, "from-scheduler-config", "", "take as before the KubeSchedulerConfiguration in `FILE`")
	cmd.Flags().StringVar(&fromProfile, "from-profile", "", "take as before the scheduler profile `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := s.read(cmd, &q, args); err != nil {
			return err
		}
		before := &berthv1.Setting{View: &berthv1.View{Revision: s.revision}, Profile: fromProfile}
		if before.SchedulerConfig, err = s.oneManifest("--from-scheduler-config", fromConfig); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) (err error) {
			if from != "" {
				if before.View.Revision, err = c.revisionOf(cmd.Context(), from); err != nil {
					return err
				} else if before.View.Revision == 0 { // which a view takes for the latest
					return errors.New("revision 0 is the empty inventory: --from takes 1 or later")
				}
			}
			response, err := c.Replay(cmd.Context(), &berthv1.ReplayRequest{
				Workload: q.workload, Before: before, After: &berthv1.Setting{View: q.view, Profile: q.profile, SchedulerConfig: q.config},
			})
			if err != nil {
				return err
			}
			var decisions []*berthv1.Decision
			for _, w := range response.GetWorkloads() {
				decisions = append(decisions, w.GetAfter().GetDecision())
			}
			s.printCaveats(response, decisions...)
			worse := slices.ContainsFunc(response.GetWorkloads(), (*berthv1.Comparison).GetWorse)
			return cmp.Or(s.show(response, func() { s.printReplay(response.GetWorkloads()) }), noIf(worse))
		})
	}
	return cmd
}

func (s *session) printReplay(all []*berthv1.Comparison) {
	changed, worse := countIf(all, (*berthv1.Comparison).GetChanged), countIf(all, (*berthv1.Comparison).GetWorse)
	colour := green
	if worse > 0 {
		colour = red
	}
	s.out.printf("%s\n", s.out.paint(colour, fmt.Sprintf("%d of %s changed, %d for the worse.", changed, count(len(all), "workload"), worse)))

	shown := slices.DeleteFunc(slices.Clone(all), func(w *berthv1.Comparison) bool { return !w.GetChanged() && s.output != "wide" })
	header := []string{"WORKLOAD", "PLACED", "FEASIBLE NODES", "ZONE SKEW", "MOST ON A NODE"}
	section(s, "Before and after", header, shown, func(w *berthv1.Comparison) []styled {
		cell := func(of func(*berthv1.Fit) string) styled {
			if before, after := of(w.GetBefore()), of(w.GetAfter()); before != after {
				return s.out.paint(yellow, before+" → "+after)
			}
			return plain(of(w.GetAfter()))
		}
		figure := func(of func(*berthv1.Fit) int32) styled {
			return cell(func(f *berthv1.Fit) string { return fmt.Sprint(of(f)) })
		}
		return []styled{
			plain(w.GetWorkload()), cell(func(f *berthv1.Fit) string { return fmt.Sprint(f.GetPlacedPods(), "/", f.GetPods()) }),
			figure((*berthv1.Fit).GetFeasibleNodes), figure((*berthv1.Fit).GetZoneSkew), figure((*berthv1.Fit).GetMostOnOneNode),
		}
	})
	failing := slices.DeleteFunc(shown, func(w *berthv1.Comparison) bool { return w.GetAfter().GetFits() })
	section(s, "Why pods go without a node", nil, failing, func(w *berthv1.Comparison) []styled {
		return []styled{plain(w.GetWorkload()), s.out.outcome(w.GetAfter().GetDecision()), plain(w.GetAfter().GetDecision().GetMessage())}
	})
}
