package webhook

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// The API server cuts warnings to 256 characters each, and drops those past 4,096 in all, which
// Berth shares with whatever else warns. It also drops one that has a control character.
const (
	maxWarningBytes = 256
	maxWarnings     = 8
	// maxPerSentence leaves room for the fix, however long the cause.
	maxPerSentence = 3
)

const prefix = "Berth: "

// sentences returns the findings that fail, each with its fix, or else those that are unknown.
func sentences(answer *berthv1.GateResponse) (all []string) {
	for _, w := range answer.GetWorkloads() {
		for _, f := range w.GetFindings() {
			if f.GetVerdict() != answer.GetVerdict() || f.GetVerdict() == berthv1.Verdict_VERDICT_YES {
				continue
			}
			format := "%s: %s."
			if f.GetVerdict() == berthv1.Verdict_VERDICT_UNKNOWN {
				format = "%s is not judged in full: %s."
			}
			all = append(all, fmt.Sprintf(format, w.GetName(), strings.TrimSuffix(f.GetMessage(), ".")))
			var steps []string
			for _, edit := range f.GetFix().GetEdits() {
				if steps = append(steps, edit.GetDescription()); edit.GetIsolation() != "" {
					steps[len(steps)-1] += " (this crosses an isolation boundary: " + edit.GetIsolation() + ")"
				}
			}
			if steps != nil {
				all = append(all, "Fix for "+w.GetName()+": "+strings.Join(steps, "; and ")+".")
			}
		}
	}
	return all
}

func warnings(answer *berthv1.GateResponse) (lines []string) {
	for _, sentence := range sentences(answer) {
		lines = append(lines, wrap(sentence)...)
	}
	return lines[:min(len(lines), maxWarnings)]
}

func denial(answer *berthv1.GateResponse, canAnnotate bool) string {
	text := strings.Join(warnings(answer), "\n")
	if canAnnotate {
		text += "\n" + prefix + "To apply it all the same, give it the annotation " + warnOnly + `: "true".`
	}
	return strings.TrimPrefix(text, prefix)
}

// wrap makes warnings of a sentence, which it breaks between words where it can.
func wrap(sentence string) (lines []string) {
	const more = "..."
	rest := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, sentence)
	for lead := prefix; ; lead = prefix + more {
		if len(lead)+len(rest) <= maxWarningBytes {
			return append(lines, lead+rest)
		}
		end := maxWarningBytes - len(lead) - len(more)
		if space := strings.LastIndexByte(rest[:end], ' '); space > end/2 {
			end = space
		}
		for !utf8.RuneStart(rest[end]) {
			end--
		}
		if lines, rest = append(lines, lead+rest[:end]+more), rest[end:]; len(lines) == maxPerSentence {
			return lines
		}
	}
}
