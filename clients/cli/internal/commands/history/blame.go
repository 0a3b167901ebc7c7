package history

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type blameOptions struct {
	flags.Question
	revision     flags.Revision
	workload     flags.Workload
	maxRevisions uint32
}

// Blame returns `berth blame`.
func Blame(h *host.Host) *cobra.Command {
	var o blameOptions
	cmd := &cobra.Command{
		Use:   "blame (KIND/NAME | -f PATH)",
		Short: "Find the change with which a workload stopped fitting",
		Long: `Go back through the history until the workload fits. It does not fit if a replica
that it lacks, or the replacement of one that runs, would get no node. The exit
status is 0 if it fits now, and 1 if not.`,
		Example: `  berth blame deployment/search -n shop
  berth blame -f job.yaml --at '2026-03-01 09:30'`,
	}
	o.Register(cmd, h, o.ask)
	o.revision.Register(cmd)
	o.workload.Register(cmd, flags.Replicas)
	cmd.Flags().Uint32Var(&o.maxRevisions, "max-revisions", 100_000, "look back over at most `N` revisions")
	return cmd
}

func (o *blameOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	request := &berthv1.BlameRequest{MaxRevisions: o.maxRevisions}
	client, err := o.Prepare(ctx, request, &o.workload, &o.revision)
	if err != nil {
		return nil, err
	}
	stopProgress := render.Progress(o.Host.Err, func() string { return "going back through the history" })
	defer stopProgress()
	response, err := client.Blame(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,

		Text: func(p *render.Printer) { render.Blame(p, response) },
	}, nil
}
