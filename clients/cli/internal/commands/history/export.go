package history

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type exportOptions struct {
	flags.Common
	view   flags.View
	redact bool
}

// Export returns `berth export`.
func Export(h *host.Host) *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the inventory as manifests",
		Long: `Write every object as YAML, or with -o json as one Kubernetes List, which is faster
to read. --inventory reads either back to the same answers.`,
		Example: `  berth export --at 24h > yesterday.yaml
  berth export --redact --inventory cluster.json > shareable.yaml`,
		Args: cobra.NoArgs,
	}
	o.Register(cmd, h, o.ask, answer.YAML)
	output := cmd.Flags().Lookup("output")
	output.Usage, output.DefValue = "the output `FORMAT`: yaml, json", "yaml" // its table is YAML
	o.view.Register(cmd)
	cmd.Flags().BoolVar(&o.redact, "redact", false, "replace names and labels with stand-ins that give the same outcomes and scores")
	return cmd
}

// ask waits only for the first part, which has the report. The rest are printed as they arrive.
func (o *exportOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	request := &berthv1.ExportRequest{Redact: o.redact}
	client, err := o.Prepare(ctx, request, &o.view)
	if err != nil {
		return nil, err
	}
	stream, err := client.Export(ctx, request)
	if err != nil {
		return nil, err
	}
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	parts := func(yield func(*berthv1.ExportResponse, error) bool) {
		if first != nil && yield(first, nil) {
			rpc.Parts(stream.Recv)(yield)
		}
	}
	asYAML := func(p *render.Printer) error { return render.ExportYAML(p, parts) }
	asJSON := func(p *render.Printer) error { return render.ExportJSON(p, parts) }
	return &answer.Answer{Response: first, Formats: answer.Formats{answer.Table: asYAML, answer.YAML: asYAML, answer.JSON: asJSON}}, nil
}
