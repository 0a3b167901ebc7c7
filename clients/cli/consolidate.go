package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) consolidateCommand() *cobra.Command {
	var (
		q     question
		nodes berthv1.NodeSelection
	)
	cmd := &cobra.Command{
		Use:   "consolidate [NODE...]",
		Short: "Find nodes that can be removed together",
		Long: `Find nodes that can be drained at once and removed, with every pod placed again
and every disruption budget kept. The saving is by their berth/price annotations,
or else by their size. The exit status is 1 if none can.`,
		Example: `  berth consolidate
  berth consolidate -l pool=batch`,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	cmd.Flags().StringVarP(&nodes.Selector, "selector", "l", "", "only nodes that match `SELECTOR` may go (default all but the control plane)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.readView(&q); err != nil {
			return err
		}
		nodes.Names = args
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Consolidate(cmd.Context(), &berthv1.ConsolidateRequest{View: q.view, Nodes: &nodes, Profile: q.profile, SchedulerConfig: q.config})
			if err != nil {
				return err
			}
			s.printCaveats(response, response.GetDisplaced()...)
			return cmp.Or(s.show(response, func() { s.printRemoval(response) }), noIf(len(response.GetRemove()) == 0))
		})
	}
	return cmd
}

func (s *session) printRemoval(r *berthv1.ConsolidateResponse) {
	if len(r.GetRemove()) == 0 {
		s.out.printf("%s\n", s.out.paint(bold, "No node can go."))
	} else {
		s.out.printf("%s, which saves %s.\n", s.out.paint(bold, count(len(r.GetRemove()), "node")+" can go"), price(r.GetSaving()))
	}
	s.printNames("Remove", slices.Sorted(slices.Values(r.GetRemove())))
	s.printDecisionSection("Their pods", r.GetDisplaced())
	section(s, "Keep", nil, r.GetKept(), func(k *berthv1.KeptNode) []styled { return []styled{plain(k.GetNode()), plain(k.GetWhy())} })
}
