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

type capacityOptions struct {
	flags.Question
	view     flags.View
	workload flags.Workload
}

// Capacity returns `berth capacity`.
func Capacity(h *host.Host) *cobra.Command {
	var o capacityOptions
	cmd := &cobra.Command{
		Use:   "capacity (-f PATH | KIND/NAME...)",
		Short: "Count how many more replicas fit, and say what stops the next",
		Long: `Place more replicas until one does not fit. Several workloads are placed in
sets, in the proportion of their replica counts. The exit status is 1 if none fits.`,
		Example: `  berth capacity deployment/api -n shop
  berth capacity -f deployment.yaml --fail-nodes topology.kubernetes.io/zone=eu-1a`,
	}
	o.Register(cmd, h, o.ask)
	o.RegisterAutoscale(cmd, false)
	o.view.RegisterWithPlanned(cmd)
	o.workload.Register(cmd, flags.Candidates, flags.Admitted)
	return cmd
}

func (o *capacityOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	request := &berthv1.CapacityRequest{}
	client, err := o.Prepare(ctx, request, &o.workload, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.Capacity(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,

		Text: func(p *render.Printer) { render.Capacity(p, response) },
	}, nil
}
