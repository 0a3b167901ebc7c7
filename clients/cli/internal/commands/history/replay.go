package history

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type replayOptions struct {
	flags.Question
	view                          flags.View
	workload                      flags.Workload
	from, fromConfig, fromProfile string
}

// Replay returns `berth replay`.
func Replay(h *host.Host) *cobra.Command {
	var o replayOptions
	cmd := &cobra.Command{
		Use:   "replay (-f PATH | KIND/NAME...)",
		Short: "Compare how workloads fit before and after a change",
		Long: `Try each workload by itself, twice. Before is the inventory and scheduler as they are,
or as the --from flags say. After is with the change flags, --scheduler-config and
--profile. The exit status is 1 if more pods of any workload go without a node.`,
		Example: `  berth replay -f workloads/ --label disk-@pool=general
  berth replay -f workloads/ --scheduler-config packing.yaml
  berth replay -f workloads/ --from 168h`,
	}
	o.Register(cmd, h, o.ask)
	o.view.RegisterWithPlanned(cmd)
	o.workload.Register(cmd, flags.Replicas)
	cmd.Flags().StringVar(&o.from, "from", "", "take as before the inventory at a `REVISION`, or at a time written as for --at")
	cmd.Flags().StringVar(&o.fromConfig, "from-scheduler-config", "", "take as before the KubeSchedulerConfiguration in `FILE`")
	cmd.Flags().StringVar(&o.fromProfile, "from-profile", "", "take as before the scheduler profile `NAME`")
	return cmd
}

func (o *replayOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	request := &berthv1.ReplayRequest{After: &berthv1.Setting{}}
	if err := o.Fill(ctx, request, &o.workload); err != nil {
		return nil, err
	}
	config, err := o.OneManifest("--from-scheduler-config", o.fromConfig)
	if err != nil {
		return nil, err
	}
	client, err := o.Prepare(ctx, request.After, &o.view)
	if err != nil {
		return nil, err
	}
	revision := request.After.GetView().GetRevision()
	if o.from != "" {
		revision, err = flags.ParseRevision(ctx, client, o.from)
		if err != nil {
			return nil, err
		}
		if revision == 0 { // which a view takes for the latest
			return nil, errors.New("revision 0 is the empty inventory: --from takes 1 or later")
		}
	}
	request.Before = &berthv1.Setting{View: &berthv1.View{Revision: revision}, Profile: o.fromProfile, SchedulerConfig: config}
	response, err := client.Replay(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: response, Text: func(p *render.Printer) { render.Replay(p, response) }}, nil
}
