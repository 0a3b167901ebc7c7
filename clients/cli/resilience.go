package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) resilienceCommand() *cobra.Command {
	var (
		q  question
		by string
	)
	cmd := &cobra.Command{
		Use:   "resilience",
		Short: "Fail each zone or node in turn, and say who suffers",
		Long: `Fail each domain by itself, and list the workloads that suffer. The exit status
is 1 if some loss strands a pod, leaves a budget broken, or takes down all the
replicas of a workload that has several.`,
		Example: `  berth resilience
  berth resilience --by node
  berth resilience --by example.com/rack -o wide`,
		Args: cobra.NoArgs,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	cmd.Flags().StringVar(&by, "by", "", "fail together the nodes that share a value of `LABEL`; \"node\" fails each alone (default the zone)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := s.readView(&q); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := s.collectLosses(cmd.Context(), c, &berthv1.ResilienceRequest{View: q.view, By: by, Profile: q.profile, SchedulerConfig: q.config})
			if err != nil {
				return err
			}
			s.printReport(response.GetReport())
			return cmp.Or(s.show(response, func() { s.printLosses(response.GetLosses()) }), noIf(slices.ContainsFunc(response.GetLosses(), harmful)))
		})
	}
	return cmd
}

// collectLosses joins the stream into one response.
func (s *session) collectLosses(ctx context.Context, c client, request *berthv1.ResilienceRequest) (*berthv1.ResilienceResponse, error) {
	stream, err := c.Resilience(ctx, request)
	if err != nil {
		return nil, err
	}
	var tried, total atomic.Int32
	defer s.showProgress(func() string { return fmt.Sprintf("%d of %d losses tried", tried.Load(), total.Load()) })()
	whole := &berthv1.ResilienceResponse{}
	return whole, receive(stream.Recv, func(part *berthv1.ResilienceResponse) error {
		proto.Merge(whole, part)
		tried.Store(int32(len(whole.GetLosses())))
		total.Store(whole.GetTotal())
		return nil
	})
}

// wiped reports whether a workload's replicas all share the domain.
func wiped(i *berthv1.Impact) bool { return i.GetReplicas() > 1 && i.GetLost() == i.GetReplicas() }

func suffers(i *berthv1.Impact) bool { return i.GetStranded() > 0 || wiped(i) }

func harmful(l *berthv1.Loss) bool {
	return slices.ContainsFunc(l.GetWorkloads(), suffers) || slices.ContainsFunc(l.GetBudgets(), lasting)
}

func (s *session) printLosses(losses []*berthv1.Loss) {
	bad := countIf(losses, harmful)
	if bad == 0 {
		s.out.printf("%s\n", s.out.paint(green, fmt.Sprintf("Every loss is survived, of %d tried.", len(losses))))
	} else {
		s.out.printf("%s\n", s.out.paint(red, fmt.Sprintf("Losses that do harm: %d of %d.", bad, len(losses))))
	}
	const most = 10
	shown := 0
	for _, loss := range losses {
		if s.output != "wide" {
			if !harmful(loss) {
				continue
			}
			if shown++; shown > most {
				s.out.printf("\nand %d more; -o wide lists all\n", bad-most)
				return
			}
		}
		s.printLoss(loss)
	}
}

func (s *session) printLoss(loss *berthv1.Loss) {
	s.out.heading(fmt.Sprintf("If %s fails (%s)", loss.GetDomain(), count(loss.GetNodes(), "node")))
	var rows [][]styled
	for _, i := range loss.GetWorkloads() {
		detail := i.GetWhy()
		if detail == "" && wiped(i) {
			detail = "every replica is here: it is down until replacements are ready"
		}
		if suffers(i) || s.output == "wide" {
			rows = append(rows, []styled{
				plain(i.GetWorkload()), number(i.GetLost()) + " of " + number(i.GetReplicas()), number(i.GetReplaced()), number(i.GetStranded()), plain(detail),
			})
		}
	}
	if rows != nil {
		s.printRows([]string{"WORKLOAD", "DOWN", "REPLACED", "STRANDED", "DETAIL"}, rows, "all")
	}
	for _, budget := range loss.GetBudgets() {
		s.out.printf("The budget %s %s.\n", budget.GetName(), describeBudget(budget))
	}
}
