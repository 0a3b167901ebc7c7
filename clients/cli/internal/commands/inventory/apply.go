package inventory

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/host"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type applyOptions struct{ writeOptions }

// Apply returns `berth apply`.
func Apply(h *host.Host) *cobra.Command {
	var o applyOptions
	cmd := &cobra.Command{
		Use:   "apply -f PATH",
		Short: "Create or replace objects in the inventory",
		Long:  "Create or replace objects, all in one revision or, after any error, none.",
		Example: `  berth apply -f cluster.yaml
  kubectl get nodes,pods -A -o json | berth apply -f -`,
		Args: cobra.NoArgs,
	}
	o.register(cmd, h, o.ask)
	return cmd
}

func (o *applyOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	if len(o.files) == 0 {
		return nil, errors.New("apply needs -f PATH")
	}
	client, err := o.Source.Connect(ctx)
	if err != nil {
		return nil, err
	}
	first := &berthv1.ImportRequest{ExpectedRevision: o.expectedRevision(), Actor: host.Actor()}
	response, err := client.ImportFiles(ctx, o.Host, o.files, first, o.Namespace)
	if err != nil {
		return nil, err
	}
	return o.written(response), nil
}
