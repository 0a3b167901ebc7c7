package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) provisionCommand() *cobra.Command {
	var (
		q     question
		paths []string
	)
	cmd := &cobra.Command{
		Use:   "provision [-f PATH | KIND/NAME]",
		Short: "Find the cheapest nodes to add for a workload, or for the pending pods",
		Long: `Find the cheapest nodes with which the pods are placed, net of DaemonSets. A
template is a Node, with the optional annotations berth/price and berth/max-count.
Without a price, it is priced by its size.
The exit status is 1 if some pod is left without a node.`,
		Example: `  berth provision
  berth provision -f job.yaml --templates node-types.yaml`,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	s.workloadFlags(cmd, &q, "replicas", "admitted")
	cmd.Flags().StringArrayVar(&paths, "templates", nil, "choose among the Nodes at `PATH`; can repeat (default the kinds of node in the inventory)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		templates, err := s.manifests(paths)
		switch {
		case err != nil:
		case len(args)+len(q.files) > 0:
			err = s.read(cmd, &q, args)
		case cmd.Flags().Changed("replicas"):
			err = errors.New("--replicas needs a workload")
		default:
			err = s.readView(&q)
		}
		if err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Provision(cmd.Context(), &berthv1.ProvisionRequest{
				View: q.view, Workload: q.workload, Templates: templates, SchedulerConfig: q.config, Profile: q.profile, Admitted: q.admitted,
			})
			if err != nil {
				return err
			}
			s.printCaveats(response, response.GetDecisions()...)
			return cmp.Or(s.show(response, func() { s.printPlan(response) }), verdict(response.GetDecisions()))
		})
	}
	return cmd
}

func (s *session) printPlan(r *berthv1.ProvisionResponse) {
	var nodes int32
	for _, addition := range r.GetAdd() {
		nodes += addition.GetCount()
	}
	decisions := r.GetDecisions()
	switch {
	case len(decisions) == 0:
		s.out.printf("No pods to place at revision %d.\n", r.GetRevision())
	case nodes == 0 && countIf(decisions, placed) < len(decisions):
		s.out.printf("%s: %d of %s placed.\n", s.out.paint(red, "No template helps"), countIf(decisions, placed), count(len(decisions), "pod"))
	case nodes == 0:
		s.out.printf("%s: %d of %s placed.\n", s.out.paint(bold, "No node is needed"), countIf(decisions, placed), count(len(decisions), "pod"))
	default:
		s.out.printf("%s for a cost of %s: %d of %s placed.\n", s.out.paint(bold, "Add "+count(nodes, "node")), price(r.GetCost()),
			countIf(decisions, placed), count(len(decisions), "pod"))
	}
	section(s, "Nodes", []string{"TEMPLATE", "COUNT", "PRICE EACH"}, r.GetAdd(), func(a *berthv1.Addition) []styled {
		return []styled{plain(a.GetTemplate()), number(a.GetCount()), price(a.GetPrice())}
	})
	section(s, "Their resources", []string{"RESOURCE", "REQUESTED", "WASTE"}, r.GetUsage(), func(u *berthv1.Usage) []styled {
		return []styled{plain(u.GetResource()), share(u), plain(amount(u.GetResource(), max(u.GetAllocatable()-u.GetRequested(), 0)))}
	})
	s.printDecisionSection("Pods", decisions)
	for _, group := range r.GetUnhelped() { // here the fix to show first is the node that they need
		fixes := group.GetExplanation().GetFixes()
		if i := slices.IndexFunc(fixes, addsNode); i > 0 {
			fixes[0], fixes[i] = fixes[i], fixes[0]
		}
	}
	s.printFailures("Pods that no template helps", r.GetUnhelped())
	s.printRemarks(asNotes(slices.Concat(r.GetLimits(), r.GetNotes()))...)
}

func addsNode(fix *berthv1.Fix) bool {
	return slices.ContainsFunc(fix.GetEdits(), func(e *berthv1.Edit) bool { return e.GetKind() == berthv1.EditKind_EDIT_KIND_ADD_NODE })
}
