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

type canIOptions struct {
	flags.Common
	view      flags.View
	operation operationFlags
	user      string
	groups    []string
}

// CanI returns `berth can-i`.
func CanI(h *host.Host) *cobra.Command {
	var o canIOptions
	cmd := &cobra.Command{
		Use:   "can-i VERB RESOURCE --as USER",
		Short: "Say whether RBAC lets a user do something, and by which binding",
		Long: "Say whether the inventory's roles and bindings let a user do something. The exit\n" +
			"status is 1 if they do not.\n\n" + operationHelp,
		Example: `  berth can-i patch nodes --as ci --as-group deployers
  berth can-i create pods --subresource exec --as system:serviceaccount:shop:api -n shop`,
	}
	o.Register(cmd, h, o.ask)
	o.view.Register(cmd)
	o.operation.register(cmd, &o.Common)
	cmd.Flags().StringVar(&o.user, "as", "", "the `USER`, who gets the groups that kubectl's --as brings")
	cmd.Flags().StringArrayVar(&o.groups, "as-group", nil, "a `GROUP` of the user's; can repeat")
	cmd.MarkFlagsOneRequired("as", "as-group")
	return cmd
}

func (o *canIOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	request := &berthv1.CanIRequest{User: o.user, Groups: o.groups, Operation: o.operation.read(args, o.Namespace)}
	client, err := o.Prepare(ctx, request, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.CanI(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,
		Warnings: response.GetNotes(),
		Text:     func(p *render.Printer) { render.CanI(p, o.user, response) },
	}, nil
}
