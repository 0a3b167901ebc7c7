package placement

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type explainOptions struct {
	flags.Question
	view                      flags.View
	workload                  flags.Workload
	node                      string
	allNodes, pending, redact bool
	try                       int32
}

// Explain returns `berth explain`.
func Explain(h *host.Host) *cobra.Command {
	var o explainOptions
	cmd := &cobra.Command{
		Use:   "explain (-f PATH | KIND/NAME | --pending)",
		Short: "Say why a pod would run where it does, or nowhere, and what would fix that",
		Long: `Explain a workload's first pod that gets no node or, if all get one, its first
pod. For one that is not placed: the smallest sets of clauses that no node
meets together, and fixes that are proven by scheduling again. The exit status is
0 if every pod is placed, and 1 if not.`,
		Example: `  berth explain pod/search-555fc449fc-98xc7 -n shop
  berth explain -f deployment.yaml --inventory cluster.yaml --node node-a
  berth explain --pending --redact`,
	}
	o.Register(cmd, h, o.ask)
	o.view.RegisterWithPlanned(cmd)
	o.workload.Register(cmd, flags.Replicas, flags.Candidates, flags.Admitted)
	cmd.Flags().BoolVar(&o.allNodes, "all-nodes", false, "list every node, not only the best and the nearest misses")
	cmd.Flags().StringVar(&o.node, "node", "", "say why not on the node `NAME`")
	cmd.Flags().BoolVar(&o.pending, "pending", false, "explain the inventory's pending pods, in all namespaces unless -n is given")
	cmd.Flags().BoolVar(&o.redact, "redact", false, "replace names and labels with stand-ins, for sharing")
	cmd.Flags().Int32Var(&o.try, "try", 0, "explain the pod as it would be with fix number `N` made")
	cmd.MarkFlagsMutuallyExclusive("all-nodes", "node")
	return cmd
}

func (o *explainOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	request := &berthv1.ExplainRequest{AllNodes: o.allNodes, Node: o.node, Redact: o.redact, TryFix: o.try}
	if o.pending {
		if o.workload.Named() || o.Given("replicas") {
			return nil, errors.New("--pending takes no workload")
		}
		o.workload.Optional = true
		request.Pending = &berthv1.PendingPods{Namespace: o.Namespace}
	}
	o.Host.Err.HideReports = o.redact
	client, err := o.Prepare(ctx, request, &o.workload, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.Explain(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,

		Text: func(p *render.Printer) { render.Explain(p, request, response) },
	}, nil
}
