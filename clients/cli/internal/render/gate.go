package render

import (
	"cmp"
	"fmt"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const (
	passes  = berthv1.Verdict_VERDICT_YES
	fails   = berthv1.Verdict_VERDICT_NO
	unknown = berthv1.Verdict_VERDICT_UNKNOWN
)

var gateWords = map[berthv1.Verdict]string{passes: "PASS", fails: "FAIL", unknown: "UNKNOWN"}

// Gate prints the verdict, a line for each workload, and then their findings. Unjudged
// prints the causes of an unknown.
func Gate(p *Printer, r *berthv1.GateResponse) {
	p.printf("%s: %s.\n", p.paintAs(r.GetVerdict(), gateWords[r.GetVerdict()]), gateSummary(r))
	var rows [][]styled
	for _, w := range r.GetWorkloads() {
		rows = append(rows, []styled{p.paintAs(w.GetVerdict(), gateWords[w.GetVerdict()]), plain(w.GetName()), plain(gateChange(w)), p.paint(dim, gateSource(w))})
	}
	if rows != nil {
		p.printf("\n")
		p.table(nil, rows)
	}
	printGrowth(p, r.GetGrowth())
	var notes []string
	about := map[string][]string{} // the workloads of each note
	for _, w := range r.GetWorkloads() {
		if w.GetVerdict() == fails {
			p.heading(w.GetName())
		}
		for _, f := range w.GetFindings() {
			switch note := strings.TrimSuffix(f.GetMessage(), "."); f.GetVerdict() {
			case fails:
				p.printf("  %s\n", p.paint(red, sentence(note)))
			case passes:
				if about[note] == nil {
					notes = append(notes, note)
				}
				about[note] = append(about[note], w.GetName())
			}
			for _, line := range gateFix(w, f) {
				p.printf("  %s\n", line)
			}
		}
	}
	for i, note := range notes {
		shown, _ := firstFew(p, about[note], 1)
		notes[i] = someOf(shown, int32(len(about[note]))) + ": " + note
	}
	printRemarks(p, asNotes(append(notes, r.GetNotes()...))...)
}

func gateSummary(r *berthv1.GateResponse) string {
	all := r.GetWorkloads()
	with := func(v berthv1.Verdict) int {
		return countIf(all, func(w *berthv1.GateWorkload) bool { return w.GetVerdict() == v })
	}
	switch {
	case len(all) == 0:
		return "there is no workload to judge"
	case r.GetVerdict() == fails:
		return fmt.Sprintf("%d of %s would suffer", with(fails), count(len(all), "workload"))
	case r.GetVerdict() == unknown:
		return fmt.Sprintf("%d of %s could not be judged in full", with(unknown), count(len(all), "workload"))
	}
	return count(len(all), "workload") + " judged, and none would suffer"
}

func gateChange(w *berthv1.GateWorkload) string {
	change := enumText(w.GetChange(), "GATE_CHANGE_")
	if w.GetPods() > 0 {
		change += ", starts " + count(w.GetPods(), "pod")
	}
	return change
}

func gateSource(w *berthv1.GateWorkload) string {
	if w.GetLine() == 0 {
		return w.GetSource()
	}
	return fmt.Sprint(w.GetSource(), ":", w.GetLine())
}

// sentence is for a message that begins with a word of ours.
func sentence(message string) string {
	return strings.ToUpper(message[:min(len(message), 1)]) + strings.TrimSuffix(message[min(len(message), 1):], ".") + "."
}

// gateFix returns the lines of a finding's fix, if it has one.
func gateFix(w *berthv1.GateWorkload, f *berthv1.GateFinding) (lines []string) {
	fix := f.GetFix()
	if fix == nil {
		return nil
	}
	lines = []string{"Fix: " + describeFix(fix) + "."}
	if fix.GetCostClass() > berthv1.CostClass_COST_CLASS_NOTHING {
		lines = append(lines, "Cost: "+fix.GetCost()+".")
	}
	for _, edit := range fix.GetEdits() {
		if edit.GetIsolation() != "" {
			lines = append(lines, "It crosses an isolation boundary: "+edit.GetIsolation()+".")
		}
	}
	if patch := fix.GetPatch(); patch != nil {
		place := cmp.Or(sourceOfManaged(patch), objectText(patch.GetTarget()))
		if patch.GetSubmitted() && w.GetSource() != "" && w.GetSource() != StdinName {
			place = gateSource(w)
		}
		lines = append(lines, "In "+place+": "+strings.Join(fieldChanges(patch), "; "))
	}
	return lines
}

// gateText is a finding with its fix, as plain lines.
func gateText(w *berthv1.GateWorkload, f *berthv1.GateFinding) []string {
	message := sentence(f.GetMessage())
	switch f.GetVerdict() {
	case unknown:
		message = "Not judged: " + f.GetMessage() + "."
	case passes:
		message = "Note: " + strings.TrimSuffix(f.GetMessage(), ".") + "."
	}
	return append([]string{message}, gateFix(w, f)...)
}
