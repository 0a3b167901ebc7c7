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

type rolloutOptions struct {
	flags.Question
	view     flags.View
	workload flags.Workload
}

// Rollout returns `berth rollout`.
func Rollout(h *host.Host) *cobra.Command {
	var o rolloutOptions
	cmd := &cobra.Command{
		Use:   "rollout (-f PATH | KIND/NAME)",
		Short: "Say whether a rollout would complete or stall",
		Long: `Step a Deployment, StatefulSet, DaemonSet or custom workload from its running pods
to a new template. With the template that it has, that is a restart. The exit status
is 1 if it stalls.`,
		Example: `  berth rollout -f api-v2.yaml
  berth rollout deployment/api -n shop --cordon node-a`,
	}
	o.Register(cmd, h, o.ask)
	o.RegisterAutoscale(cmd, false)
	o.view.RegisterWithPlanned(cmd)
	o.workload.Register(cmd, flags.Replicas)
	return cmd
}

func (o *rolloutOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	request := &berthv1.RolloutRequest{}
	client, err := o.Prepare(ctx, request, &o.workload, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.Rollout(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: response, Text: func(p *render.Printer) { render.Rollout(p, response) }}, nil
}
