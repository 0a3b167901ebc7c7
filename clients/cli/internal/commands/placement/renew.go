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

type renewOptions struct {
	flags.Common
	ttl ttlFlag
}

func renew(h *host.Host) *cobra.Command {
	var o renewOptions
	cmd := &cobra.Command{
		Use:     "renew ID",
		Short:   "Give a reservation a new time to live",
		Long:    "Give a reservation a new time to live. The exit status is 1 if it has lost a hold.",
		Example: "  berth reservations renew launch --ttl 30m",
		Args:    cobra.ExactArgs(1),
	}
	o.Register(cmd, h, o.ask)
	o.IgnoreNamespace()
	o.ttl.register(cmd)
	return cmd
}

func (o *renewOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	client, err := o.Source.Connect(ctx)
	if err != nil {
		return nil, err
	}
	response, err := client.Renew(ctx, &berthv1.RenewRequest{Id: args[0], Ttl: o.ttl.value()})
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,
		Warnings: render.LostHolds(response.GetReservation()),
		Text:     func(p *render.Printer) { render.Renewed(p, response.GetReservation()) },
	}, nil
}
