package inventory

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type deleteOptions struct{ writeOptions }

// Delete returns `berth delete`.
func Delete(h *host.Host) *cobra.Command {
	var o deleteOptions
	cmd := &cobra.Command{
		Use:   "delete (KIND/NAME... | -f PATH)",
		Short: "Delete objects from the inventory",
		Long:  "Delete objects in one revision. Only the named objects go: a node's or a controller's pods stay.",
		Example: `  berth delete node/node-a
  berth delete pod api-0 api-1 -n shop
  berth delete -f planned-nodes.yaml`,
		ValidArgsFunction: flags.CompleteKinds("node/", "pod/", "deployment/", "service/"),
	}
	o.register(cmd, h, o.ask)
	return cmd
}

func (o *deleteOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	refs, manifests, err := o.Objects(args, o.files)
	if err != nil {
		return nil, err
	}
	request := &berthv1.ApplyRequest{ExpectedRevision: o.expectedRevision(), Actor: host.Actor()}
	for _, ref := range refs {
		request.Changes = append(request.Changes, &berthv1.Change{Change: &berthv1.Change_Delete{Delete: ref}})
	}
	for _, m := range manifests {
		request.Changes = append(request.Changes, &berthv1.Change{Change: &berthv1.Change_DeleteManifest{DeleteManifest: m}})
	}
	client, err := o.Source.Connect(ctx)
	if err != nil {
		return nil, err
	}
	response, err := client.Apply(ctx, request)
	if err != nil {
		return nil, err
	}
	return o.written(response, render.NotFound(response.GetCounts())...), nil
}
