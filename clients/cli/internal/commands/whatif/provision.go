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

type provisionOptions struct {
	flags.Question
	view      flags.View
	workload  flags.Workload
	templates []string
}

// Provision returns `berth provision`.
func Provision(h *host.Host) *cobra.Command {
	o := provisionOptions{workload: flags.Workload{Optional: true}}
	cmd := &cobra.Command{
		Use:   "provision [-f PATH | KIND/NAME]",
		Short: "Find the cheapest nodes to add for a workload, or for the pending pods",
		Long: `Find the cheapest nodes with which the pods are placed, net of DaemonSets. They are
chosen among what the NodePools allow and the other kinds of node in the inventory, at
the prices of --catalog, or else by size. With --templates they are chosen among those
Nodes, which may have the annotations berth/price and berth/max-count.
The exit status is 1 if some pod is left without a node.`,
		Example: `  berth provision
  berth provision deployment/api -n shop --replicas 200 --catalog metrics.txt
  berth provision -f job.yaml --templates node-types.yaml`,
	}
	o.Register(cmd, h, o.ask)
	o.view.RegisterWithPlanned(cmd)
	o.workload.Register(cmd, flags.Replicas, flags.Admitted)
	cmd.Flags().StringArrayVar(&o.templates, "templates", nil, "choose only among the Nodes at `PATH`; can repeat")
	return cmd
}

func (o *provisionOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	templates, err := o.Manifests(o.templates)
	if err != nil {
		return nil, err
	}
	request := &berthv1.ProvisionRequest{Templates: templates}
	client, err := o.Prepare(ctx, request, &o.workload, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.Provision(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,

		Text: func(p *render.Printer) { render.Provision(p, response) },
	}, nil
}
