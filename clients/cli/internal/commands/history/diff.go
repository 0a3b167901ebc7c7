package history

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type diffOptions struct {
	flags.Common
	only string
}

// Diff returns `berth diff`.
func Diff(h *host.Host) *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff FROM [TO]",
		Short: "Show how the inventory differs between two revisions or times",
		Long: `FROM and TO are revisions, or times: ` + flags.TimeForms + `.
TO is the latest revision if it is left out. The exit status is 1 if anything differs.`,
		Example: `  berth diff 120 135
  berth diff 24h --only nodes`,
		Args: cobra.RangeArgs(1, 2),
	}
	o.Register(cmd, h, o.ask, answer.Wide)
	cmd.Flags().StringVar(&o.only, "only", "", "compare only `KIND` or KIND/NAME")
	return cmd
}

func (o *diffOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	client, err := o.Source.Connect(ctx)
	if err != nil {
		return nil, err
	}
	var ends [2]uint64
	for i, arg := range args {
		ends[i], err = flags.ParseRevision(ctx, client, arg)
		if err != nil {
			return nil, err
		}
	}
	if len(args) == 2 && ends[1] == 0 {
		return nil, errors.New("revision 0 is the empty inventory, and can only be FROM")
	}
	stream, err := client.Diff(ctx, &berthv1.DiffRequest{FromRevision: ends[0], ToRevision: ends[1], Filter: o.Filter([]string{o.only})})
	if err != nil {
		return nil, err
	}
	response := &berthv1.DiffResponse{}
	for part, err := range rpc.Parts(stream.Recv) {
		if err != nil {
			return nil, err
		}
		response.Causes = nil // the last part has them all
		proto.Merge(response, part)
	}
	return &answer.Answer{Response: response, Text: func(p *render.Printer) { render.Diff(p, response) }}, nil
}
