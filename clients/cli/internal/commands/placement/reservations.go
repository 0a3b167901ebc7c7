package placement

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type reservationsOptions struct {
	flags.Common
	revision flags.Revision
}

// Reservations returns `berth reservations`, with its subcommands.
func Reservations(h *host.Host) *cobra.Command {
	var o reservationsOptions
	cmd := &cobra.Command{
		Use:     "reservations [ID...]",
		Aliases: []string{"reservation"},
		Short:   "List, renew or release reservations",
		Long: `List the reservations that 'berth schedule --reserve' has made. With ids, or with
-o wide, each hold gets a row. The exit status is 1 if a listed hold is lost.`,
		Example: `  berth reservations -n shop
  berth reservations launch
  berth reservations renew launch --ttl 30m
  berth reservations release launch`,
		Args: cobra.ArbitraryArgs,
	}
	o.Register(cmd, h, o.ask, answer.Wide)
	o.DescribeNamespace("only those with a hold in this namespace (default all)")
	o.revision.Register(cmd)
	cmd.AddCommand(renew(h), release(h))
	return cmd
}

func (o *reservationsOptions) ask(ctx context.Context, ids []string) (*answer.Answer, error) {
	request := &berthv1.ListReservationsRequest{Namespace: o.Namespace, Ids: ids}
	client, err := o.Prepare(ctx, request, &o.revision)
	if err != nil {
		return nil, err
	}
	response, err := listReservations(ctx, client, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,
		Text:     func(p *render.Printer) { render.Reservations(p, response.GetReservations(), len(ids) > 0) },
	}, nil
}

// listReservations joins the pages of a list.
func listReservations(ctx context.Context, client *rpc.Client, request *berthv1.ListReservationsRequest) (*berthv1.ListReservationsResponse, error) {
	all := &berthv1.ListReservationsResponse{}
	for {
		page, err := client.ListReservations(ctx, request)
		if err != nil {
			return nil, err
		}
		all.Revision = page.GetRevision()
		if all.GetVerdict() != berthv1.Verdict_VERDICT_NO {
			all.Verdict, all.Causes = page.GetVerdict(), page.GetCauses()
		}
		all.Reservations = append(all.Reservations, page.GetReservations()...)
		request.PageToken = page.GetNextPageToken()
		if request.PageToken == "" {
			return all, nil
		}
	}
}
