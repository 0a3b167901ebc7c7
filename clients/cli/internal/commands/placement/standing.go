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

type standingOptions struct {
	flags.Common
	limit int32
}

// Standing returns `berth standing`.
func Standing(h *host.Host) *cobra.Command {
	var o standingOptions
	cmd := &cobra.Command{
		Use:   "standing",
		Short: "List what needs attention now, from a server's standing answers",
		Long: `List the pods that wait or are never created, the workloads that would not survive
a loss, a restart or a scale-up, and the nodes that could not be drained. Each comes
with the command that explains it. Only a server keeps these answers.`,
		Example: `  berth standing
  berth standing -n shop --limit 100`,
		Args: cobra.NoArgs,
	}
	o.Register(cmd, h, o.ask)
	o.DescribeNamespace("only what is in this `NAMESPACE` (default all)")
	cmd.Flags().Int32Var(&o.limit, "limit", 5, "list the first `N` of each sort")
	return cmd
}

func (o *standingOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	client, err := o.Source.Connect(ctx)
	if err != nil {
		return nil, err
	}
	response, err := client.Standing(ctx, &berthv1.StandingRequest{Namespace: o.Namespace, Limit: o.limit})
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: response, Text: func(p *render.Printer) { render.Standing(p, response) }}, nil
}
