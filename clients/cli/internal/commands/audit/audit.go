// Package audit has the commands that find what is unsafe, and say who may do what.
package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// thresholds are the values of --fail-on. Each but the last names a severity.
var thresholds = []string{"low", "medium", "high", "none"}

// inventoryFlags are those with which the user says which inventory to ask.
var inventoryFlags = []string{"inventory", "server", "kubeconfig", "context", "revision", "at", "baseline-revision"}

type auditOptions struct {
	flags.Common
	view             flags.View
	schedulerConfig  flags.SchedulerConfig
	assumptions      flags.Assumptions
	files, baseline  []string
	enable, disable  []string
	baselineRevision uint64
	listRules        bool
	failOn           string
}

// Audit returns `berth audit`.
func Audit(h *host.Host) *cobra.Command {
	var o auditOptions
	cmd := &cobra.Command{
		Use:   "audit [-f PATH]",
		Short: "Find drift, fragile placement, and loose defaults, access and policies",
		Long: `Audit the inventory or, with -f, only those manifests, as if they were applied.
With --standalone the manifests are judged by themselves, and no server is asked.

The exit status is 1 if there is a finding at least as grave as --fail-on. An object
is excused by the annotation berth/audit-ignore: RULE,RULE.`,
		Example: `  berth audit --inventory cluster.yaml
  berth audit --baseline-revision 120 --disable all --enable drift
  helm template shop ./chart | berth audit --standalone -f - --fail-on medium`,
		Args: cobra.NoArgs,
	}
	o.Register(cmd, h, o.ask, answer.Wide, answer.SARIF)
	o.DescribeNamespace("report only on this namespace; with -f, the namespace of objects that name none")
	o.view.Register(cmd)
	o.assumptions.Register(cmd, &o.Common)
	o.schedulerConfig.Register(cmd.Flags())
	flags.Files(cmd, &o.files)
	own := cmd.Flags()
	own.StringSliceVar(&o.enable, "enable", nil, "turn on these `RULES`: ids, groups or all")
	own.StringSliceVar(&o.disable, "disable", nil, "turn off these `RULES`: ids, groups or all")
	own.BoolVar(&o.listRules, "list-rules", false, "list the rules, and run none")
	own.StringArrayVar(&o.baseline, "baseline", nil, "compare nodes' labels and taints with the Nodes at `PATH`")
	own.Uint64Var(&o.baselineRevision, "baseline-revision", 0, "compare nodes' labels and taints with those at revision `N`")
	own.StringVar(&o.failOn, "fail-on", "low", "the least `SEVERITY` that makes the exit status 1: low, medium, high or none")
	own.BoolVar(&o.Source.Standalone, "standalone", false, "judge the manifests of -f by themselves, with no inventory or server")
	cmd.MarkFlagsMutuallyExclusive("baseline", "baseline-revision")
	flags.Must(cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(thresholds, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (o *auditOptions) ask(ctx context.Context, _ []string) (*answer.Answer, error) {
	if err := o.checkFlags(); err != nil {
		return nil, err
	}
	if o.listRules && !o.Given(inventoryFlags...) && os.Getenv("BERTH_SERVER") == "" {
		o.Source.Standalone = true // the list of rules needs no inventory
	}
	request, err := o.ownRequest()
	if err != nil {
		return nil, err
	}
	client, err := o.Prepare(ctx, request, &o.view, &o.schedulerConfig, &o.assumptions)
	if err != nil {
		return nil, err
	}
	response, err := client.Audit(ctx, request)
	if status.Code(err) == codes.Unavailable && len(o.files) > 0 && !o.Source.Standalone {
		return nil, fmt.Errorf("%s\nTo judge the manifests by themselves, add --standalone", rpc.Message(o.Source.Advise(err)))
	}
	if err != nil {
		return nil, err
	}
	text := func(p *render.Printer) { render.AuditFindings(p, response) }
	if o.listRules {
		text = func(p *render.Printer) { render.AuditRules(p, response.GetRules()) }
	}
	return &answer.Answer{
		Response: response,
		Warnings: response.GetNotes(),
		Text:     text,
		Formats:  answer.Formats{answer.SARIF: func(p *render.Printer) error { return render.AuditSARIF(p, response) }},
	}, nil
}

func (o *auditOptions) checkFlags() error {
	if o.Source.Standalone {
		for _, name := range inventoryFlags {
			if o.Given(name) {
				return fmt.Errorf("--standalone asks no inventory, so it cannot go with --%s", name)
			}
		}
		if len(o.files) == 0 && !o.listRules {
			return errors.New("--standalone needs manifests: give them with -f")
		}
	}
	if !slices.Contains(thresholds, o.failOn) {
		return fmt.Errorf("unknown severity %q: use one of %s", o.failOn, strings.Join(thresholds, ", "))
	}
	return nil
}

// ownRequest returns a request with what the command's own flags say.
func (o *auditOptions) ownRequest() (*berthv1.AuditRequest, error) {
	manifests, err := o.Manifests(o.files)
	if err != nil {
		return nil, err
	}
	baseline, err := o.Manifests(o.baseline)
	if err != nil {
		return nil, err
	}
	request := &berthv1.AuditRequest{
		Manifests: manifests, Enable: o.enable, Disable: o.disable, ListRules: o.listRules, Baseline: baseline, BaselineRevision: o.baselineRevision,
		FailOn: berthv1.AuditSeverity(berthv1.AuditSeverity_value["AUDIT_SEVERITY_"+strings.ToUpper(o.failOn)]), NeverFail: o.failOn == "none",
	}
	if len(o.files) == 0 && o.Given("namespace") { // a context's would hide the rest of the cluster
		request.Namespace = o.Namespace
	}
	return request, nil
}
