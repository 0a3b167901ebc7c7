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

type gateOptions struct {
	flags.Question
	view           flags.View
	files          []string
	survive, prune string
}

// Gate returns `berth gate`.
func Gate(h *host.Host) *cobra.Command {
	var o gateOptions
	cmd := &cobra.Command{
		Use:   "gate -f PATH",
		Short: "Pass or fail a release before it is applied",
		Long: `Apply a whole release to a copy of the inventory, as Helm or Argo CD would, with its
hooks and sync waves in order. It fails for what it causes or worsens, in any workload,
and not for what was already broken.

The exit status is 0 for PASS, 1 for FAIL, and 3 for UNKNOWN: nothing is shown to fail,
but something that could was not judged. Input that holds no object gives 2.`,
		Example: `  helm template shop ./chart | berth gate -f - -n shop
  berth gate -f release.yaml --survive zone --prune app.kubernetes.io/instance=shop -o markdown`,
		Args: cobra.NoArgs,
	}
	o.Register(cmd, h, o.ask, answer.Markdown, answer.SARIF, answer.JUnit)
	o.RegisterAutoscale(cmd, true)
	o.view.RegisterWithPlanned(cmd)
	flags.Files(cmd, &o.files)
	cmd.Flags().StringVar(&o.survive, "survive", "", "afterwards, also lose each `DOMAIN` in turn: zone, node, or the values of a node label")
	cmd.Flags().StringVar(&o.prune, "prune", "", "delete the objects that match `SELECTOR` and that the release no longer holds")
	flags.Must(cmd.RegisterFlagCompletionFunc("survive", cobra.FixedCompletions([]string{"zone", "node"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (o *gateOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	if len(o.files) == 0 {
		return nil, errors.New("give the release with -f PATH, or -f - for standard input")
	}
	manifests, err := o.Manifests(o.files)
	if err != nil {
		return nil, err
	}
	request := &berthv1.GateRequest{Manifests: manifests, Survive: o.survive, Prune: o.prune}
	client, err := o.Prepare(ctx, request, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.Gate(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{
		Response: response,
		Strict:   true,
		Text:     func(p *render.Printer) { render.Gate(p, response) },
		Formats: answer.Formats{
			answer.Markdown: func(p *render.Printer) error { return render.GateMarkdown(p, response) },
			answer.SARIF:    func(p *render.Printer) error { return render.GateSARIF(p, response) },
			answer.JUnit:    func(p *render.Printer) error { return render.GateJUnit(p, response) },
		},
	}, nil
}
