package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) auditCommand() *cobra.Command {
	var (
		q        question
		request  berthv1.AuditRequest
		baseline []string
		failOn   string
	)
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
	s.commonFlags(cmd, "wide", "sarif")
	s.viewFlags(cmd, &q)
	s.schedulerConfigFlag(cmd.Flags())
	filesFlag(cmd, &q.files)
	flags := cmd.Flags()
	flags.Lookup("namespace").Usage = "report only on this namespace; with -f, the namespace of objects that name none"
	flags.StringSliceVar(&request.Enable, "enable", nil, "turn on these `RULES`: ids, groups or all")
	flags.StringSliceVar(&request.Disable, "disable", nil, "turn off these `RULES`: ids, groups or all")
	flags.BoolVar(&request.ListRules, "list-rules", false, "list the rules, and run none")
	flags.StringArrayVar(&baseline, "baseline", nil, "compare nodes' labels and taints with the Nodes at `PATH`")
	flags.Uint64Var(&request.BaselineRevision, "baseline-revision", 0, "compare nodes' labels and taints with those at revision `N`")
	flags.StringVar(&failOn, "fail-on", "low", "the least `SEVERITY` that makes the exit status 1: low, medium, high or none")
	flags.BoolVar(&s.standalone, "standalone", false, "judge the manifests of -f by themselves, with no inventory or server")
	cmd.MarkFlagsMutuallyExclusive("baseline", "baseline-revision")
	must(cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(thresholds, cobra.ShellCompDirectiveNoFileComp)))
	prepare := cmd.PreRunE // which may ask a server what --at means
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if i := slices.IndexFunc(inventoryFlags, flags.Changed); s.standalone && i >= 0 {
			return fmt.Errorf("--standalone asks no inventory, so it cannot go with --%s", inventoryFlags[i])
		}
		if s.standalone && len(q.files) == 0 && !request.GetListRules() {
			return errors.New("--standalone needs manifests: give them with -f")
		}
		return prepare(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if !slices.Contains(thresholds, failOn) {
			return fmt.Errorf("unknown severity %q: use one of %s", failOn, strings.Join(thresholds, ", "))
		}
		if err := s.readAudit(&q, baseline, &request); err != nil {
			return err
		}
		if len(q.files) == 0 && flags.Changed("namespace") { // a context's would hide the rest of the cluster
			request.Namespace = s.namespace
		}
		unanswered := false
		ask := func(c client) error {
			response, err := c.Audit(cmd.Context(), &request)
			if unanswered = status.Code(err) == codes.Unavailable; err != nil {
				return err
			}
			fails := func(f *berthv1.AuditFinding) bool {
				return slices.Index(thresholds, severityText(f.GetSeverity())) >= slices.Index(thresholds, failOn)
			}
			return cmp.Or(s.printAudit(&request, response), noIf(slices.ContainsFunc(response.GetFindings(), fails)))
		}
		if !s.standalone && (!request.GetListRules() || namesInventory(cmd)) {
			if err = s.connect(cmd.Context(), ask); unanswered && len(q.files) > 0 {
				return fmt.Errorf("%s\nTo judge the manifests by themselves, add --standalone", messageOf(err))
			}
			return err
		}
		service, err := s.Open(ServiceConfig{Logger: s.logger()})
		if err != nil {
			return err
		}
		defer service.Close()
		return dialInProcess(cmd.Context(), service, ask)
	}
	return cmd
}

// thresholds are the values of --fail-on, in order.
var thresholds = []string{"low", "medium", "high", "none"}

var inventoryFlags = []string{"inventory", "server", "kubeconfig", "context", "revision", "at", "baseline-revision"}

// namesInventory reports whether the user has said which inventory to ask. The list
// of rules needs none.
func namesInventory(cmd *cobra.Command) bool {
	return slices.ContainsFunc(inventoryFlags, cmd.Flags().Changed) || os.Getenv("BERTH_SERVER") != ""
}

func (s *session) readAudit(q *question, baseline []string, request *berthv1.AuditRequest) (err error) {
	if err := s.readView(q); err != nil {
		return err
	}
	request.View, request.SchedulerConfig = q.view, q.config
	if request.Manifests, err = s.manifests(q.files); err != nil {
		return err
	}
	request.Baseline, err = s.manifests(baseline)
	return err
}

func (s *session) printAudit(request *berthv1.AuditRequest, r *berthv1.AuditResponse) error {
	s.printDoubts(r)
	switch {
	case s.output == "sarif":
		return s.printSARIF(r)
	case request.GetListRules():
		return s.show(r, func() { s.printAuditRules(r.GetRules()) })
	}
	return s.show(r, func() { s.printAuditFindings(r) })
}

func severityText(severity berthv1.AuditSeverity) string {
	return strings.ToLower(strings.TrimPrefix(severity.String(), "AUDIT_SEVERITY_"))
}

func (p *printer) severity(severity berthv1.AuditSeverity) styled {
	text := severityText(severity)
	return p.paint(cmp.Or(map[string]style{"high": red, "medium": yellow}[text], dim), text)
}

func (s *session) printAuditRules(rules []*berthv1.AuditRule) {
	rows := make([][]styled, len(rules))
	for i, rule := range rules {
		state := styled("on")
		if !rule.GetEnabled() {
			state = "off"
		}
		rows[i] = []styled{plain(rule.GetId()), plain(rule.GetGroup()), s.out.severity(rule.GetSeverity()), state, plain(rule.GetSummary())}
	}
	s.out.table([]string{"RULE", "GROUP", "SEVERITY", "STATE", "FINDS"}, rows)
}

// printAuditFindings prints a table for each rule, so that its remedy is said once.
func (s *session) printAuditFindings(r *berthv1.AuditResponse) {
	var tally []string
	for rest := r.GetFindings(); len(rest) > 0; {
		first := rest[0]
		ofRule := countIf(rest, func(f *berthv1.AuditFinding) bool { return f.GetRule() == first.GetRule() })
		rule := r.GetRules()[slices.IndexFunc(r.GetRules(), func(rule *berthv1.AuditRule) bool { return rule.GetId() == first.GetRule() })]
		s.out.printf("%s %s: %s\n", s.out.severity(rule.GetSeverity()), s.out.paint(bold, rule.GetId()), rule.GetSummary())
		s.printRows(nil, s.findingRows(rest[:ofRule]), "all")
		s.out.printf("  %s %s\n\n", s.out.paint(green, "Remedy:"), rule.GetRemedy())
		rest = rest[ofRule:]
	}
	for _, severity := range slices.Backward(thresholds) {
		if n := countIf(r.GetFindings(), func(f *berthv1.AuditFinding) bool { return severityText(f.GetSeverity()) == severity }); n > 0 {
			tally = append(tally, fmt.Sprint(n, " ", severity))
		}
	}
	summary := "No findings"
	if tally != nil {
		summary = count(len(r.GetFindings()), "finding") + ": " + strings.Join(tally, ", ")
	}
	s.out.printf("%s. %s judged", s.out.paint(bold, summary), count(r.GetWorkloads(), "workload"))
	if r.GetIgnored() > 0 {
		s.out.printf(", and %s ignored by annotation", count(r.GetIgnored(), "finding"))
	}
	if s.out.printf(".\n"); len(r.GetIncompleteRules()) > 0 {
		s.out.printf("%s\n", s.out.paint(yellow, "There may be more: "+count(len(r.GetIncompleteRules()), "rule")+" lacked objects that could not be read."))
	}
}

func (s *session) findingRows(findings []*berthv1.AuditFinding) (rows [][]styled) {
	for _, f := range findings {
		object := "  " + plain(objectText(f.GetObject()))
		if f.GetLine() > 0 {
			object += " " + s.out.paint(dim, fmt.Sprintf("(%s:%d)", f.GetFile(), f.GetLine()))
		}
		for _, evidence := range f.GetEvidence() {
			rows, object = append(rows, []styled{object, plain(evidence)}), ""
		}
	}
	return rows
}
