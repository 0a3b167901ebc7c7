package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) explainCommand() *cobra.Command {
	var q question
	var allNodes bool
	cmd := &cobra.Command{
		Use:   "explain (-f PATH | KIND/NAME)",
		Short: "Say why a pod would run where it does, or nowhere",
		Long: `Account for the first pod of a workload that is not placed or, if all are, for
the first: each node's scores, or every rule that it fails. The exit status is 0 if
every pod is placed, and 1 if not.`,
		Example: `  berth explain pod/search-555fc449fc-98xc7 -n shop
  berth explain -f deployment.yaml --inventory cluster.yaml --all-nodes`,
	}
	s.commonFlags(cmd)
	s.questionFlags(cmd, &q)
	cmd.Flags().BoolVar(&allNodes, "all-nodes", false, "list every node, not only the best and the nearest misses")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.read(cmd, &q, args); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Explain(cmd.Context(), &berthv1.ExplainRequest{
				View: &berthv1.View{Revision: s.revision}, Workload: q.workload, SchedulerConfig: q.config,
				Profile: q.profile, CandidateNodes: q.candidates, Admitted: q.admitted, AllNodes: allNodes,
			})
			if err != nil {
				return err
			}
			s.printCaveats(response, response.GetDecision())
			if s.output == "json" {
				err = s.out.json(response)
			} else {
				s.printExplanation(response)
			}
			if d := response.GetDecision(); d != nil && !placed(d) {
				return cmp.Or(err, errNo)
			}
			return err
		})
	}
	return cmd
}

func (s *session) printExplanation(response *berthv1.ExplainResponse) {
	s.printNotes(response)
	d := response.GetDecision()
	switch {
	case d == nil:
		s.out.printf("No pod to explain at revision %d; --replicas asks about more.\n", response.GetRevision())
		return
	case placed(d):
		s.out.printf("%s (%s) is %s on %s: it fits %d of %s.\n", s.out.paint(bold, d.GetPod()), d.GetQosClass(), s.out.outcome(d),
			s.out.paint(bold, d.GetNode()), d.GetFeasibleNodes(), count(d.GetConsideredNodes(), "node"))
	default:
		s.out.printf("%s: %s\n%s\n", s.out.paint(bold, d.GetPod()), s.out.outcome(d), whyNot(d))
	}
	if message := d.GetPreemptionMessage(); message != "" {
		s.out.printf("%s\n", s.out.paint(dim, "preemption: "+message))
	}
	s.printAdmission(d)
	nodes := response.GetNodes()
	fitting := min(int(d.GetFeasibleNodes()), len(nodes))
	s.printScores(nodes[:fitting])
	s.printRejections(nodes[fitting:])
	if unlisted := int(d.GetConsideredNodes()) - len(nodes); unlisted > 0 {
		s.out.printf("and %s; --all-nodes lists them\n", count(unlisted, "more node"))
	}
}

// printAdmission leaves out what every pod gets.
func (s *session) printAdmission(d *berthv1.Decision) {
	var rows [][]styled
	for _, i := range d.GetInjected() {
		routine := i.GetBy() == "DefaultTolerationSeconds" || i.GetValue() == "PreemptLowerPriority" || i.GetPath() == "spec.priority" && i.GetValue() == "0"
		if !routine {
			rows = append(rows, []styled{plain(i.GetBy()), plain(i.GetPath()), plain(i.GetValue())})
		}
	}
	if rows != nil {
		s.out.printf("\n")
		s.out.table([]string{"SET BY", "FIELD", "VALUE"}, rows)
	}
}

func (s *session) printScores(nodes []*berthv1.NodeVerdict) {
	if len(nodes) == 0 {
		return
	}
	scoring := map[string]bool{}
	for _, node := range nodes {
		for rule, score := range node.GetScores() {
			if score != 0 {
				scoring[rule] = true
			}
		}
	}
	rules := slices.Sorted(maps.Keys(scoring))
	var rows [][]styled
	for _, node := range nodes {
		row := []styled{plain(node.GetName()), number(node.GetTotal())}
		for _, rule := range rules {
			row = append(row, number(node.GetScores()[rule]))
		}
		rows = append(rows, row)
	}
	s.out.printf("\n")
	s.out.table(append([]string{"NODE", "TOTAL"}, rules...), rows)
}

func (s *session) printRejections(nodes []*berthv1.NodeVerdict) {
	if len(nodes) == 0 {
		return
	}
	var rows [][]styled
	for _, node := range nodes {
		name := node.GetName()
		for _, r := range node.GetRejections() {
			rows = append(rows, []styled{plain(name), plain(r.GetRule()), plain(strings.Join(r.GetReasons(), ", "))})
			name = ""
		}
	}
	s.out.printf("\n")
	s.out.table([]string{"NODE", "FAILS", "BECAUSE"}, rows)
}
