package render

import (
	"fmt"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// maxComment leaves room below the 65,536 characters of a comment on GitHub.
const maxComment = 60_000

// GateMarkdown writes a comment for a pull request. What does not fit is left out, the
// passing workloads first.
func GateMarkdown(p *Printer, r *berthv1.GateResponse) error {
	var rows, details strings.Builder
	shown := 0
	for _, w := range r.GetWorkloads() {
		row := fmt.Sprintf("| %s | %s | %s | %s |\n", gateWords[w.GetVerdict()], cell(w.GetName()), gateChange(w), cell(gateSource(w)))
		var lines []string
		for _, f := range w.GetFindings() {
			lines = append(lines, gateText(w, f)...)
		}
		detail := ""
		if lines != nil {
			detail = fmt.Sprintf("\n**%s** %s\n%s", gateWords[w.GetVerdict()], codeSpan(w.GetName()), codeBlock(lines))
		}
		if rows.Len()+details.Len()+len(row)+len(detail) > maxComment {
			break
		}
		rows.WriteString(row)
		details.WriteString(detail)
		shown++
	}
	text := fmt.Sprintf("### %s: %s\n", gateWords[r.GetVerdict()], gateSummary(r))
	if shown > 0 {
		text += "\n| Result | Workload | Change | Source |\n|---|---|---|---|\n" + rows.String()
	}
	if left := len(r.GetWorkloads()) - shown; left > 0 {
		text += fmt.Sprintf("\nThere is no room here for %s.\n", count(left, "more workload"))
	}
	text += details.String()
	if notes := append(growthLines(r.GetGrowth()), asNotes(r.GetNotes())...); notes != nil {
		text += codeBlock(notes)
	}
	p.write([]byte(text))
	return nil
}

// fence returns more backticks than a text has in a row.
func fence(text string, least int) string {
	for strings.Contains(text, strings.Repeat("`", least)) {
		least++
	}
	return strings.Repeat("`", least)
}

// codeSpan keeps a text from being markup, a link or a mention.
func codeSpan(text string) string {
	if text == "" {
		return ""
	}
	text = string(plain(shortened(text, 300)))
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return fence(text, 1) + text + fence(text, 1)
}

// cell also keeps a text from ending its cell, which a bar does even in code.
func cell(text string) string {
	return codeSpan(strings.NewReplacer(`\`, `/`, "|", `\|`).Replace(text))
}

func codeBlock(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(string(plain(line)) + "\n")
	}
	body := strings.TrimSuffix(shortened(text.String(), 4000), "\n")
	return "\n" + fence(body, 3) + "text\n" + body + "\n" + fence(body, 3) + "\n"
}

// shortened cuts a text to about so many bytes.
func shortened(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
