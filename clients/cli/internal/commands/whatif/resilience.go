package whatif

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type resilienceOptions struct {
	flags.Question
	view flags.View
	by   string
}

// Resilience returns `berth resilience`.
func Resilience(h *host.Host) *cobra.Command {
	var o resilienceOptions
	cmd := &cobra.Command{
		Use:   "resilience",
		Short: "Fail each zone or node in turn, and say who suffers",
		Long: `Fail each domain by itself, and list the workloads that suffer. The exit status
is 1 if some loss strands a pod, leaves a budget broken, or takes down all the
replicas of a workload that has several.`,
		Example: `  berth resilience
  berth resilience --by node
  berth resilience --by example.com/rack -o wide`,
		Args: cobra.NoArgs,
	}
	o.Register(cmd, h, o.ask)
	o.RegisterAutoscale(cmd, false)
	o.view.RegisterWithPlanned(cmd)
	cmd.Flags().StringVar(&o.by, "by", "", "fail together the nodes that share a value of `LABEL`; \"node\" fails each alone (default the zone)")
	return cmd
}

func (o *resilienceOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	request := &berthv1.ResilienceRequest{By: o.by}
	client, err := o.Prepare(ctx, request, &o.view)
	if err != nil {
		return nil, err
	}
	stream, err := client.Resilience(ctx, request)
	if err != nil {
		return nil, err
	}
	var tried, total atomic.Int32
	stopProgress := render.Progress(o.Host.Err, func() string { return fmt.Sprintf("%d of %d losses tried", tried.Load(), total.Load()) })
	defer stopProgress()
	response := &berthv1.ResilienceResponse{}
	for part, err := range rpc.Parts(stream.Recv) {
		if err != nil {
			return nil, err
		}
		response.Causes = nil // the last part has them all
		proto.Merge(response, part)
		tried.Store(int32(len(response.GetLosses())))
		total.Store(response.GetTotal())
	}
	return &answer.Answer{Response: response, Text: func(p *render.Printer) { render.Resilience(p, response) }}, nil
}
