package placement

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type releaseOptions struct{ flags.Common }

func release(h *host.Host) *cobra.Command {
	var o releaseOptions
	cmd := &cobra.Command{
		Use:     "release ID",
		Short:   "End a reservation, and free what it still holds",
		Example: "  berth reservations release launch",
		Args:    cobra.ExactArgs(1),
	}
	o.Register(cmd, h, o.ask)
	o.IgnoreNamespace()
	return cmd
}

func (o *releaseOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	client, err := o.Source.Connect(ctx)
	if err != nil {
		return nil, err
	}
	response, err := client.Release(ctx, &berthv1.ReleaseRequest{Id: args[0]})
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: response, Text: func(p *render.Printer) { render.Released(p, args[0], response) }}, nil
}
