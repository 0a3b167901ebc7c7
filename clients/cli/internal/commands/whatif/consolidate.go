package whatif

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type consolidateOptions struct {
	flags.Question
	view     flags.View
	selector string
}

// Consolidate returns `berth consolidate`.
func Consolidate(h *host.Host) *cobra.Command {
	var o consolidateOptions
	cmd := &cobra.Command{
		Use:   "consolidate [NODE...]",
		Short: "Find nodes that can be removed, or replaced by cheaper ones",
		Long: `Find nodes that can be drained and removed, with every pod placed again, and others that
a cheaper node could replace. It heeds disruption budgets, local data, and the annotations
and NodePool settings that keep autoscalers off a node. Prices are from --catalog or the
berth/price annotation. The exit status is 1 if no node can simply go.`,
		Example: `  berth consolidate
  berth consolidate -l pool=batch`,
	}
	o.Register(cmd, h, o.ask)
	o.view.RegisterWithPlanned(cmd)
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "only nodes that match `SELECTOR` may go (default all but the control plane)")
	return cmd
}

func (o *consolidateOptions) ask(ctx context.Context, nodes []string) (*answer.Answer, error) {
	request := &berthv1.ConsolidateRequest{Nodes: &berthv1.NodeSelection{Names: nodes, Selector: o.selector}}
	client, err := o.Prepare(ctx, request, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.Consolidate(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,

		Text: func(p *render.Printer) { render.Consolidate(p, response) },
	}, nil
}
