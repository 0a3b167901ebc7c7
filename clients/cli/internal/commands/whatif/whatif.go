// Package whatif has the commands that play a change out, or plan one.
package whatif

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

type whatIfOptions struct {
	flags.Question
	view     flags.View
	pressure berthv1.MemoryPressure
}

// WhatIf returns `berth whatif`.
func WhatIf(h *host.Host) *cobra.Command {
	var o whatIfOptions
	cmd := &cobra.Command{
		Use:   "whatif CHANGE...",
		Short: "Say what a drain, a failure or another change would do",
		Long: `Make changes on a copy of the inventory, and let controllers and scheduler react.
The exit status is 1 if a pod is stranded, lost, stuck, evicted again each time that
it is replaced, or placed only by preempting, a rollout stalls, or a disruption
budget blocks a drain or stays broken.

` + flags.ChangesHelp + `
They work on most other questions too.`,
		Example: `  berth whatif --drain node-a --drain node-b
  berth whatif --fail-nodes topology.kubernetes.io/zone=eu-1a
  berth whatif --add-like 2:node-a --scale deployment/api=40 -n shop
  berth whatif --taint maintenance:NoExecute@pool=batch
  berth whatif --memory-pressure node-a --usage shop/db-0=3Gi`,
		Args: cobra.NoArgs,
	}
	o.Register(cmd, h, o.ask)
	o.RegisterAutoscale(cmd, false)
	o.view.RegisterWithPlanned(cmd)
	cmd.Flags().StringVar(&o.pressure.Node, "memory-pressure", "", "list the pods of `NODE` in the order that its kubelet would evict them")
	cmd.Flags().StringToStringVar(&o.pressure.Usage, "usage", nil, "for --memory-pressure: a pod's memory, as `NAMESPACE/POD=QUANTITY`; others are at their limits")
	return cmd
}

func (o *whatIfOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	request := &berthv1.WhatIfRequest{}
	switch {
	case o.pressure.Node != "":
		request.MemoryPressure = &o.pressure
	case len(o.pressure.Usage) > 0:
		return nil, errors.New("--usage needs --memory-pressure")
	case !o.view.HasChanges():
		return nil, errors.New("give a change, such as --drain NODE\nSee 'berth whatif --help'")
	}
	client, err := o.Prepare(ctx, request, &o.view)
	if err != nil {
		return nil, err
	}
	request.Changes, request.View.Changes = request.View.Changes, nil // this view is the cluster before them
	response, err := client.WhatIf(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,

		Text: func(p *render.Printer) { render.WhatIf(p, response) },
	}, nil
}
