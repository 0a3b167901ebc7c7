package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) scheduleCommand() *cobra.Command {
	var q question
	var allOrNothing bool
	cmd := &cobra.Command{
		Use:   "schedule (-f PATH | KIND/NAME)",
		Short: "Say where a workload's pods would run",
		Long: `Decide each pod as kube-scheduler would, each seeing those before it. Of a
workload that already runs, only the replicas that it lacks are placed. Nothing is
changed. The exit status is 0 if every pod is placed, and 1 if not.`,
		Example: `  berth schedule -f deployment.yaml --inventory cluster.yaml
  berth schedule deployment/api -n shop --replicas 30
  helm template ./chart | berth schedule -f - -n shop -o wide`,
	}
	s.commonFlags(cmd, "wide")
	s.questionFlags(cmd, &q)
	cmd.Flags().BoolVar(&allOrNothing, "all-or-nothing", false, "place no pod unless all fit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.read(cmd, &q, args); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Schedule(cmd.Context(), &berthv1.ScheduleRequest{
				View: &berthv1.View{Revision: s.revision}, Workload: q.workload, SchedulerConfig: q.config,
				Profile: q.profile, CandidateNodes: q.candidates, Admitted: q.admitted, AllOrNothing: allOrNothing,
			})
			if err != nil {
				return err
			}
			s.printCaveats(response, response.GetDecisions()...)
			if s.output == "json" {
				err = s.out.json(response)
			} else {
				s.printDecisions(response)
			}
			return cmp.Or(err, verdict(response.GetDecisions()))
		})
	}
	return cmd
}

// maxRows is about a screen.
const maxRows = 20

func (s *session) printDecisions(response *berthv1.ScheduleResponse) {
	decisions := response.GetDecisions()
	s.printNotes(response)
	if len(decisions) == 0 {
		s.out.printf("No pods to place at revision %d.\n", response.GetRevision())
		return
	}
	var rows [][]styled
	if s.output == "wide" {
		for _, d := range decisions {
			rows = append(rows, []styled{plain(d.GetPod()), s.out.outcome(d), plain(cmp.Or(d.GetNode(), whyNot(d)))})
		}
		s.out.table([]string{"POD", "OUTCOME", "DETAIL"}, rows)
	} else {
		groups := summarise(decisions)
		for _, g := range groups[:min(len(groups), maxRows)] {
			rows = append(rows, []styled{plain(g.workload), number(g.pods), s.out.outcome(g.first), plain(g.detail())})
		}
		s.out.table([]string{"WORKLOAD", "PODS", "OUTCOME", "DETAIL"}, rows)
		if len(groups) > maxRows {
			s.out.printf("and %s; -o wide lists every pod\n", count(len(groups)-maxRows, "more row"))
		}
	}
	total := 0
	for _, d := range decisions {
		if placed(d) {
			total++
		}
	}
	s.out.printf("\n%s at revision %d.\n", s.out.paint(bold, fmt.Sprintf("%d of %s placed", total, count(len(decisions), "pod"))), response.GetRevision())
}

func whyNot(d *berthv1.Decision) string {
	if p := d.GetPreemption(); p != nil {
		return fmt.Sprintf("gets %s by evicting %s", p.GetNode(), strings.Join(p.GetVictims(), ", "))
	}
	return d.GetMessage()
}

// group is the pods of one workload that have one outcome.
type group struct {
	workload string
	first    *berthv1.Decision
	pods     int
	nodes    map[string]int
	varied   bool // their messages differ
}

func summarise(decisions []*berthv1.Decision) (groups []*group) {
	bare := 0
	for _, d := range decisions {
		if d.GetWorkload() == "Pod/"+d.GetPod() {
			bare++
		}
	}
	byKey := map[string]*group{}
	for _, d := range decisions {
		workload := d.GetWorkload()
		if bare > maxRows && workload == "Pod/"+d.GetPod() {
			workload = "single pods"
		}
		key := workload + " " + d.GetOutcome().String()
		if byKey[key] == nil {
			byKey[key] = &group{workload: workload, first: d, nodes: map[string]int{}}
			groups = append(groups, byKey[key])
		}
		g := byKey[key]
		g.pods++
		g.nodes[d.GetNode()]++
		g.varied = g.varied || whyNot(d) != whyNot(g.first)
	}
	if len(groups) > maxRows { // what fails must not be what is cut
		slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.first.GetOutcome(), a.first.GetOutcome()) })
	}
	return groups
}

func (g *group) detail() string {
	switch {
	case g.varied:
		return "the first: " + whyNot(g.first)
	case !placed(g.first):
		return whyNot(g.first)
	}
	const most = 4
	names := slices.SortedFunc(maps.Keys(g.nodes), func(a, b string) int { return cmp.Or(g.nodes[b]-g.nodes[a], cmp.Compare(a, b)) })
	var parts []string
	for _, name := range names[:min(len(names), most)] {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s ×%d", name, g.nodes[name]), " ×1"))
	}
	if len(names) > most {
		parts = append(parts, "and "+count(len(names)-most, "more node"))
	}
	return strings.Join(parts, ", ")
}
