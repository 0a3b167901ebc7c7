package render

import (
	"fmt"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Rollout prints whether a rollout completes, and its steps.
func Rollout(p *Printer, response *berthv1.RolloutResponse) {
	r := response.GetRollout()
	printRolloutSummary(p, r)
	printGrowth(p, response.GetGrowth())
	if response.GetStall() != nil {
		p.heading("What it waits for")
		printCause(p, response.GetStall())
	}
	printRemedies(p, r.GetRemedies())
	n := 0
	section(p, "Steps", []string{"STEP", "DELETES", "STARTS", "OLD", "NEW", "WAITING"}, r.GetSteps(), func(step *berthv1.RolloutStep) []styled {
		n++
		return []styled{
			number(n), number(len(step.GetDeleted())), number(len(step.GetCreated())),
			number(step.GetOldPods()), number(step.GetNewPods()), number(step.GetWaitingPods()),
		}
	})
	printRemarks(p, append([]string{"The steps assume that " + response.GetTiming() + "."}, asNotes(response.GetNotes())...)...)
}

func rolloutVerdict(p *Printer, r *berthv1.Rollout) styled {
	if r.GetCompletes() {
		return p.paint(bold, fmt.Sprintf("%s completes in %s.", r.GetWorkload(), count(len(r.GetSteps()), "step")))
	}
	return p.paint(red, r.GetWorkload()+" stalls.")
}

// printRolloutSummary gives a rollout's verdict, and what it takes.
func printRolloutSummary(p *Printer, r *berthv1.Rollout) {
	p.printf("%s\n", rolloutVerdict(p, r))
	var extra []string
	if r.GetPeakExtraPods() > 0 {
		extra = append(extra, count(r.GetPeakExtraPods(), "pod"))
	}
	if len(r.GetPeakExtraRequests()) > 0 {
		extra = append(extra, amounts(r.GetPeakExtraRequests()))
	}
	if extra != nil {
		p.printf("Extra at its peak: %s.\n", strings.Join(extra, ", "))
	}
	if r.GetQuotaHit() != "" {
		p.printf("%s\n", p.paint(yellow, "It runs into a quota: "+r.GetQuotaHit()))
	}
	for _, skew := range r.GetSkews() {
		text := fmt.Sprintf("It ends with a skew of %d over %s", skew.GetSkew(), skew.GetTopologyKey())
		if skew.GetSkew() > skew.GetMaxSkew() {
			p.printf("%s\n", p.paint(yellow, fmt.Sprintf("%s, above its maxSkew of %d.", text, skew.GetMaxSkew())))
		} else {
			p.printf("%s, within its maxSkew of %d.\n", text, skew.GetMaxSkew())
		}
	}
	for _, warning := range r.GetWarnings() {
		p.printf("%s %s.\n", p.paint(yellow, "Warning:"), warning)
	}
}

func printRemedies(p *Printer, remedies []*berthv1.Remedy) {
	for i, remedy := range remedies {
		if i == 0 {
			p.heading("It completes with any of these, each proven by simulating again")
		}
		p.printf("  %d. %s\n", i+1, remedy.GetDescription())
		if i == 0 || p.Wide {
			for _, line := range patchCommands(remedy.GetPatch()) {
				p.printf("     %s\n", p.paint(dim, line))
			}
		}
	}
}
