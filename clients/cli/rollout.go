package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) rolloutCommand() *cobra.Command {
	var q question
	cmd := &cobra.Command{
		Use:   "rollout (-f PATH | KIND/NAME)",
		Short: "Say whether a rollout would complete or stall",
		Long: `Step a Deployment, StatefulSet or DaemonSet from its running pods to a new
template. With the template that it has, that is a restart. The exit status is 1
if it stalls.`,
		Example: `  berth rollout -f api-v2.yaml
  berth rollout deployment/api -n shop --cordon node-a`,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	s.workloadFlags(cmd, &q, "replicas")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.read(cmd, &q, args); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Rollout(cmd.Context(), &berthv1.RolloutRequest{View: q.view, Workload: q.workload, SchedulerConfig: q.config, Profile: q.profile})
			if err != nil {
				return err
			}
			decisions := []*berthv1.Decision{response.GetStall().GetDecision()}
			for _, step := range response.GetRollout().GetSteps() {
				decisions = append(decisions, step.GetCreated()...)
			}
			s.printCaveats(response, decisions...)
			return cmp.Or(s.show(response, func() { s.printRollout(response) }), noIf(!response.GetRollout().GetCompletes()))
		})
	}
	return cmd
}

func (s *session) rolloutVerdict(r *berthv1.Rollout) styled {
	if r.GetCompletes() {
		return s.out.paint(green, fmt.Sprintf("%s completes in %s.", r.GetWorkload(), count(len(r.GetSteps()), "step")))
	}
	return s.out.paint(red, r.GetWorkload()+" stalls.")
}

// printOutline gives a rollout's verdict, and what it takes.
func (s *session) printOutline(r *berthv1.Rollout) {
	s.out.printf("%s\n", s.rolloutVerdict(r))
	var extra []string
	if r.GetPeakExtraPods() > 0 {
		extra = append(extra, count(r.GetPeakExtraPods(), "pod"))
	}
	if len(r.GetPeakExtraRequests()) > 0 {
		extra = append(extra, amounts(r.GetPeakExtraRequests()))
	}
	if extra != nil {
		s.out.printf("Extra at its peak: %s.\n", strings.Join(extra, ", "))
	}
	if r.GetQuotaHit() != "" {
		s.out.printf("%s\n", s.out.paint(yellow, "It runs into a quota: "+r.GetQuotaHit()))
	}
	for _, skew := range r.GetSkews() {
		text := fmt.Sprintf("It ends with a skew of %d over %s", skew.GetSkew(), skew.GetTopologyKey())
		if skew.GetSkew() > skew.GetMaxSkew() {
			s.out.printf("%s\n", s.out.paint(yellow, fmt.Sprintf("%s, above its maxSkew of %d.", text, skew.GetMaxSkew())))
		} else {
			s.out.printf("%s, within its maxSkew of %d.\n", text, skew.GetMaxSkew())
		}
	}
	for _, warning := range r.GetWarnings() {
		s.out.printf("%s %s.\n", s.out.paint(yellow, "Warning:"), warning)
	}
}

func (s *session) printRollout(response *berthv1.RolloutResponse) {
	r := response.GetRollout()
	s.printOutline(r)
	if response.GetStall() != nil {
		s.out.heading("What it waits for")
		s.printCause(response.GetStall())
	}
	s.printRemedies(r.GetRemedies())
	n := 0
	section(s, "Steps", []string{"STEP", "DELETES", "STARTS", "OLD", "NEW", "WAITING"}, r.GetSteps(), func(step *berthv1.RolloutStep) []styled {
		n++
		return []styled{
			number(n), number(len(step.GetDeleted())), number(len(step.GetCreated())),
			number(step.GetOldPods()), number(step.GetNewPods()), number(step.GetWaitingPods()),
		}
	})
	s.printRemarks(append([]string{"The steps assume that " + response.GetTiming() + "."}, asNotes(response.GetNotes())...)...)
}

func (s *session) printRemedies(remedies []*berthv1.Remedy) {
	for i, remedy := range remedies {
		if i == 0 {
			s.out.heading("It completes with any of these, each proven by simulating again")
		}
		s.out.printf("  %d. %s\n", i+1, remedy.GetDescription())
		if i == 0 || s.output == "wide" {
			for _, line := range patchCommands(remedy.GetPatch()) {
				s.out.printf("     %s\n", s.out.paint(dim, line))
			}
		}
	}
}
