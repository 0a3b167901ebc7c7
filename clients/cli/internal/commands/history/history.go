// Package history has the commands that read and compare revisions.
package history

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type historyOptions struct {
	flags.Common
	revision     flags.Revision
	actor, since string
	search       string
	limit        int32
}

// History returns `berth history`.
func History(h *host.Host) *cobra.Command {
	var o historyOptions
	cmd := &cobra.Command{
		Use:   "history [KIND | KIND/NAME]",
		Short: "List who changed what, and when",
		Long:  "List revisions with their changes, the latest first. With no -n, objects of every namespace are listed.",
		Example: `  berth history nodes --since 24h
  berth history deployment/api -n shop
  berth history --actor kubectl-taint`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: flags.CompleteKinds("nodes", "pods", "deployments", "node/", "deployment/"),
	}
	o.Register(cmd, h, o.ask, answer.Wide)
	o.revision.Register(cmd)
	cmd.Flags().StringVar(&o.actor, "actor", "", "list only the changes that `NAME` made")
	cmd.Flags().StringVar(&o.since, "since", "", "list no further back than a `TIME`, written as for --at")
	cmd.Flags().StringVar(&o.search, "search", "", "list only the objects that have `TEXT` in their kind, namespace or name")
	cmd.Flags().Int32Var(&o.limit, "limit", 20, "list at most `N` revisions, up to 1,000")
	return cmd
}

func (o *historyOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	request := &berthv1.HistoryRequest{Filter: o.Filter(args), Actor: o.actor, PageSize: o.limit}
	request.Filter.Search = o.search
	if o.since != "" {
		when, err := flags.ParseTime(o.since)
		if err != nil {
			return nil, err
		}
		request.Since = timestamppb.New(when)
	}
	client, err := o.Prepare(ctx, request, &o.revision)
	if err != nil {
		return nil, err
	}
	response, err := client.History(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: response, Text: func(p *render.Printer) { render.History(p, response) }}, nil
}
