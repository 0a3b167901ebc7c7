package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func severityText(severity berthv1.AuditSeverity) string {
	return enumText(severity, "AUDIT_SEVERITY_")
}

func paintSeverity(p *Printer, severity berthv1.AuditSeverity) styled {
	text := severityText(severity)
	return p.paint(cmp.Or(map[string]style{"high": red, "medium": yellow}[text], dim), text)
}

// AuditRules lists the rules.
func AuditRules(p *Printer, rules []*berthv1.AuditRule) {
	rows := make([][]styled, len(rules))
	for i, rule := range rules {
		state := styled("on")
		if !rule.GetEnabled() {
			state = "off"
		}
		rows[i] = []styled{plain(rule.GetId()), plain(rule.GetGroup()), paintSeverity(p, rule.GetSeverity()), state, plain(rule.GetSummary())}
	}
	p.table([]string{"RULE", "GROUP", "SEVERITY", "STATE", "FINDS"}, rows)
}

// AuditFindings prints a table for each rule, so that its remedy is said once.
func AuditFindings(p *Printer, r *berthv1.AuditResponse) {
	for rest := r.GetFindings(); len(rest) > 0; {
		first := rest[0]
		ofRule := countIf(rest, func(f *berthv1.AuditFinding) bool { return f.GetRule() == first.GetRule() })
		rule := r.GetRules()[slices.IndexFunc(r.GetRules(), func(rule *berthv1.AuditRule) bool { return rule.GetId() == first.GetRule() })]
		p.printf("%s %s: %s\n", paintSeverity(p, rule.GetSeverity()), p.paint(bold, rule.GetId()), rule.GetSummary())
		printRows(p, nil, findingRows(p, rest[:ofRule]), "all")
		p.printf("  %s %s\n\n", p.paint(green, "Remedy:"), rule.GetRemedy())
		rest = rest[ofRule:]
	}
	var tally []string
	for _, severity := range []string{"high", "medium", "low"} {
		n := countIf(r.GetFindings(), func(f *berthv1.AuditFinding) bool { return severityText(f.GetSeverity()) == severity })
		if n > 0 {
			tally = append(tally, fmt.Sprint(n, " ", severity))
		}
	}
	summary := "No findings"
	if tally != nil {
		summary = count(len(r.GetFindings()), "finding") + ": " + strings.Join(tally, ", ")
	}
	p.printf("%s. %s judged", p.paint(bold, summary), count(r.GetWorkloads(), "workload"))
	if r.GetIgnored() > 0 {
		p.printf(", and %s ignored by annotation", count(r.GetIgnored(), "finding"))
	}
	p.printf(".\n")
	if len(r.GetIncompleteRules()) > 0 {
		p.printf("%s\n", p.paint(yellow, "There may be more: "+count(len(r.GetIncompleteRules()), "rule")+" lacked objects that could not be read."))
	}
}

func findingRows(p *Printer, findings []*berthv1.AuditFinding) (rows [][]styled) {
	for _, f := range findings {
		object := "  " + plain(objectText(f.GetObject()))
		if f.GetLine() > 0 {
			object += " " + p.paint(dim, fmt.Sprintf("(%s:%d)", f.GetFile(), f.GetLine()))
		}
		for _, evidence := range f.GetEvidence() {
			rows = append(rows, []styled{object, plain(evidence)})
			object = ""
		}
	}
	return rows
}
