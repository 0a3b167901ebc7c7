package render

import (
	"fmt"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Judged is a response that has a verdict.
type Judged interface {
	GetVerdict() berthv1.Verdict
	GetCauses() []*berthv1.Cause
}

// paintAs gives a text the colour of a verdict.
func (p *Printer) paintAs(verdict berthv1.Verdict, text string) styled {
	switch verdict {
	case berthv1.Verdict_VERDICT_YES:
		return p.paint(green, text)
	case berthv1.Verdict_VERDICT_NO:
		return p.paint(red, text)
	}
	return p.paint(yellow, text)
}

func causesOf(j Judged, verdict berthv1.Verdict) []*berthv1.Cause {
	return slices.DeleteFunc(slices.Clone(j.GetCauses()), func(c *berthv1.Cause) bool { return c.GetVerdict() != verdict })
}

// failures lists what makes a verdict no.
func failures(j Judged) string {
	var texts []string
	for _, cause := range causesOf(j, berthv1.Verdict_VERDICT_NO) {
		texts = append(texts, cause.GetMessage())
	}
	return strings.Join(texts, ", ")
}

// Unjudged prints what an answer has not judged, and how to settle each.
func Unjudged(p *Printer, j Judged) {
	unknowns := causesOf(j, berthv1.Verdict_VERDICT_UNKNOWN)
	switch {
	case len(unknowns) == 0:
		return
	case j.GetVerdict() == berthv1.Verdict_VERDICT_UNKNOWN:
		p.printf("\n%s nothing is shown to fail, but this is not modelled:\n", p.paint(yellow, "The verdict is unknown:"))
	default:
		p.heading("Also not modelled")
	}
	shown, left := firstFew(p, unknowns, 5)
	for _, cause := range shown {
		p.printf("  %s%s\n", cause.GetMessage(), p.paint(dim, bearsOn(cause)))
		if names := cause.GetAccept(); len(names) > 0 {
			p.printf("    %s\n", p.paint(dim, cause.GetRemedy()+" Use --accept "+shellLine(names[0])))
		}
	}
	if left > 0 {
		p.printf("  and %d more; -o wide lists all\n", left)
	}
}

func bearsOn(cause *berthv1.Cause) string {
	switch {
	case cause.GetExample() == "":
		return ""
	case cause.GetCount() > 1:
		return fmt.Sprintf(" (%s and %d more)", cause.GetExample(), cause.GetCount()-1)
	}
	return " (" + cause.GetExample() + ")"
}
