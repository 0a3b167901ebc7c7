// Package placement has the commands that say where pods would run, and keep room for them.
package placement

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

type scheduleOptions struct {
	flags.Question
	view                  flags.View
	workload              flags.Workload
	allOrNothing, reserve bool
	reservationID         string
	ttl                   ttlFlag
}

// Schedule returns `berth schedule`.
func Schedule(h *host.Host) *cobra.Command {
	var o scheduleOptions
	cmd := &cobra.Command{
		Use:   "schedule (-f PATH | KIND/NAME)",
		Short: "Say where a workload's pods would run",
		Long: `Decide each pod as kube-scheduler would, each seeing those before it. Of a
workload that already runs, only the replicas that it lacks are placed. Nothing is
changed, unless --reserve is given: the server then holds each placed pod's room
until the pod is bound or the time is up. The exit status is 0 if every pod is
placed, and 1 if not.`,
		Example: `  berth schedule -f deployment.yaml --inventory cluster.yaml
  berth schedule deployment/api -n shop --replicas 30
  berth schedule -f job.yaml --reserve --reservation-id nightly --ttl 10m --all-or-nothing
  helm template ./chart | berth schedule -f - -n shop -o wide`,
	}
	o.Register(cmd, h, o.ask)
	o.view.RegisterWithPlanned(cmd)
	o.workload.Register(cmd, flags.Replicas, flags.Candidates, flags.Admitted)
	cmd.Flags().BoolVar(&o.allOrNothing, "all-or-nothing", false, "place no pod unless all fit")
	cmd.Flags().BoolVar(&o.reserve, "reserve", false, "hold the room of each pod that is placed")
	cmd.Flags().StringVar(&o.reservationID, "reservation-id", "", "call the reservation `ID`, so that repeating the command holds no more (default random)")
	o.ttl.register(cmd)
	return cmd
}

func (o *scheduleOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	request := &berthv1.ScheduleRequest{AllOrNothing: o.allOrNothing}
	if o.reserve {
		request.Reserve = &berthv1.Reserve{Id: o.reservationID, Ttl: o.ttl.value()}
	} else if o.reservationID != "" || o.ttl.value() != nil {
		return nil, errors.New("--reservation-id and --ttl need --reserve")
	}
	client, err := o.Prepare(ctx, request, &o.workload, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.Schedule(ctx, request)
	if err != nil {
		return nil, err
	}
	var warnings []string
	if response.GetReservation() != "" && o.Source.ReadsFiles() {
		warnings = append(warnings, "with --inventory the reservation ends with this command: use a server to keep it")
	}
	return &answer.Answer{
		Response: response,

		Warnings: warnings,
		Text:     func(p *render.Printer) { render.Schedule(p, response) },
	}, nil
}
