package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) explainCommand() *cobra.Command {
	var (
		q       question
		request berthv1.ExplainRequest
		pending bool
	)
	cmd := &cobra.Command{
		Use:   "explain (-f PATH | KIND/NAME | --pending)",
		Short: "Say why a pod would run where it does, or nowhere, and what would fix that",
		Long: `Account for the first pod of a workload that is not placed or, if all are, for
the first. For one that is not placed: the smallest sets of clauses that no node
meets together, and fixes that are proven by scheduling again. The exit status is
0 if every pod is placed, and 1 if not.`,
		Example: `  berth explain pod/search-555fc449fc-98xc7 -n shop
  berth explain -f deployment.yaml --inventory cluster.yaml --node node-a
  berth explain --pending --redact`,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	s.workloadFlags(cmd, &q, "replicas", "candidates", "admitted")
	flags := cmd.Flags()
	flags.BoolVar(&request.AllNodes, "all-nodes", false, "list every node, not only the best and the nearest misses")
	flags.StringVar(&request.Node, "node", "", "say why not on the node `NAME`")
	flags.BoolVar(&pending, "pending", false, "explain the inventory's pending pods, in all namespaces unless -n is given")
	flags.BoolVar(&request.Redact, "redact", false, "replace names and labels with stand-ins, for sharing")
	cmd.MarkFlagsMutuallyExclusive("all-nodes", "node")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case !pending:
			err = s.read(cmd, &q, args)
		case len(args)+len(q.files) > 0 || cmd.Flags().Changed("replicas"):
			err = errors.New("--pending takes no workload")
		default:
			request.Pending = &berthv1.PendingPods{Namespace: s.namespace}
			err = s.readView(&q)
		}
		if err != nil {
			return err
		}
		request.View, request.Workload, request.SchedulerConfig = q.view, q.workload, q.config
		request.Profile, request.CandidateNodes, request.Admitted = q.profile, q.candidates, q.admitted
		s.quiet = request.Redact
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Explain(cmd.Context(), &request)
			if err != nil {
				return err
			}
			return s.printExplanations(&request, response)
		})
	}
	return cmd
}

func (s *session) printExplanations(request *berthv1.ExplainRequest, response *berthv1.ExplainResponse) (err error) {
	var decisions []*berthv1.Decision
	if d := response.GetDecision(); d != nil {
		decisions = append(decisions, d)
	}
	for _, group := range response.GetPending() {
		decisions = append(decisions, group.GetExplanation().GetDecision())
	}
	s.printCaveats(response, decisions...)

	show := func(explanation *berthv1.ExplainResponse) {
		account{s.out, explanation, s.output == "wide", request.GetAllNodes() || request.GetNode() != ""}.print()
	}
	switch {
	case s.output == "json":
		err = s.out.json(response)
	case response.GetDecision() != nil:
		show(response)
		if len(response.GetNotes()) > 0 {
			s.out.printf("\n")
		}
		s.printNotes(response)
	case request.GetPending() == nil:
		s.printNotes(response)
		s.out.printf("No pod to explain at revision %d; --replicas asks about more.\n", response.GetRevision())
	case len(decisions) == 0:
		s.out.printf("No pod is pending at revision %d.\n", response.GetRevision())
	default:
		for i, group := range response.GetPending() {
			if i > 0 {
				s.out.printf("\n")
			}
			s.out.printf("%s\n", s.out.paint(bold, "── "+group.GetWorkload()+": "+count(len(group.GetPods()), "pending pod")))
			show(group.GetExplanation())
		}
	}
	return cmp.Or(err, verdict(decisions))
}
