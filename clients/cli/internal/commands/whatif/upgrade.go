package whatif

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

type upgradeOptions struct {
	flags.Question
	view     flags.View
	selector string
	request  berthv1.UpgradeRequest
}

// Upgrade returns `berth upgrade`.
func Upgrade(h *host.Host) *cobra.Command {
	var o upgradeOptions
	cmd := &cobra.Command{
		Use:   "upgrade --nodes SELECTOR",
		Short: "Say whether replacing a pool's nodes would complete or block",
		Long: `Replace some nodes on a copy of the inventory, as EKS, GKE, AKS or Karpenter would: add
new ones, drain old ones within the disruption budgets, wait for the pods, and go on.

The exit status is 1 if a drain blocks or a pod does not run in the end, and 3 if
nothing fails but something was not judged.`,
		Example: `  berth upgrade --nodes eks.amazonaws.com/nodegroup=system
  berth upgrade --nodes pool=general --max-surge 2 --to-type m7i.xlarge --catalog metrics.txt`,
		Args: cobra.NoArgs,
	}
	o.Register(cmd, h, o.ask)
	o.RegisterAutoscale(cmd, true)
	o.view.RegisterWithPlanned(cmd)
	own := cmd.Flags()
	own.StringVar(&o.selector, "nodes", "", "replace the nodes that match `SELECTOR`, or the one of that name")
	own.StringVar(&o.request.MaxSurge, "max-surge", "", "have up to `N` extra nodes, or N% (default that of the service that the nodes' labels show)")
	own.StringVar(&o.request.MaxUnavailable, "max-unavailable", "", "drain up to `N` more nodes, or N%, before their replacements are there")
	own.StringVar(&o.request.InstanceType, "to-type", "", "give the new nodes the instance `TYPE`, which the cluster or the catalogue has")
	own.StringArrayVar(&o.request.Labels, "to-label", nil, "give the new nodes a label, as `KEY=VALUE`, or take it away with KEY-; can repeat")
	own.StringArrayVar(&o.request.Taints, "to-taint", nil, "give the new nodes a taint, as `KEY=VALUE:EFFECT`, or take it away with KEY-; can repeat")
	return cmd
}

func (o *upgradeOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	if o.selector == "" {
		return nil, errors.New("give the nodes to replace, such as --nodes eks.amazonaws.com/nodegroup=system")
	}
	o.request.Nodes = &berthv1.NodeSelection{Selector: o.selector}
	client, err := o.Prepare(ctx, &o.request, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.Upgrade(ctx, &o.request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: response, Strict: true, Text: func(p *render.Printer) { render.Upgrade(p, response) }}, nil
}
