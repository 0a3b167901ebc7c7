package audit

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type whoCanOptions struct {
	flags.Common
	view      flags.View
	operation operationFlags
}

// WhoCan returns `berth who-can`.
func WhoCan(h *host.Host) *cobra.Command {
	var o whoCanOptions
	cmd := &cobra.Command{
		Use:   "who-can VERB RESOURCE",
		Short: "List who RBAC lets do something, and by which bindings",
		Long:  "List the users, groups and ServiceAccounts that may do something.\n\n" + operationHelp,
		Example: `  berth who-can patch nodes
  berth who-can get secrets/db-password -n shop`,
	}
	o.Register(cmd, h, o.ask)
	o.view.Register(cmd)
	o.operation.register(cmd, &o.Common)
	return cmd
}

func (o *whoCanOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	request := &berthv1.WhoCanRequest{Operation: o.operation.read(args, o.Namespace)}
	client, err := o.Prepare(ctx, request, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.WhoCan(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,
		Warnings: response.GetNotes(),
		Text:     func(p *render.Printer) { render.WhoCan(p, response) },
	}, nil
}
