package inventory

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type statusOptions struct{ flags.Common }

// Status returns `berth status`.
func Status(h *host.Host) *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say what the inventory holds, and how its mirror of a cluster fares",
		Long: `Show the revision and the objects and, for a server that mirrors a cluster, whether
it is up to date, which kinds it cannot read, and how often the cluster's scheduler
agrees with Berth. The exit status is 1 if the server is not ready or is stale.`,
		Example: "  berth status",
		Args:    cobra.NoArgs,
	}
	o.Register(cmd, h, o.ask)
	o.IgnoreNamespace()
	return cmd
}

func (o *statusOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	client, err := o.Source.Connect(ctx)
	if err != nil {
		return nil, err
	}
	response, err := client.Status(ctx, &berthv1.StatusRequest{})
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: response, Text: func(p *render.Printer) { render.Status(p, response) }}, nil
}
