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

var harms = []string{1: "Will block a drain", "Will stall a rollout", "Can lose a service", "Opens the cluster"}

// maxHygiene is how many findings that do no harm are still listed one by one.
const maxHygiene = 10

// AuditFindings leads with what will do harm. Unless the output is wide, it folds hygiene
// into a line for each rule, and passes over the platform's own.
func AuditFindings(p *Printer, r *berthv1.AuditResponse) {
	var (
		byHarm   = map[berthv1.AuditHarm][]*berthv1.AuditRule{}
		byRule   = map[string][]*berthv1.AuditFinding{}
		hygiene  int
		platform int
	)
	for _, f := range r.GetFindings() {
		rule := r.GetRules()[slices.IndexFunc(r.GetRules(), func(rule *berthv1.AuditRule) bool { return rule.GetId() == f.GetRule() })]
		harm := rule.GetHarm()
		if f.GetPlatform() && !p.Wide && (harm == 0 || harm == berthv1.AuditHarm_AUDIT_HARM_OPENS_CLUSTER) {
			platform++
			continue
		}
		if harm == 0 {
			hygiene++
		}
		if byRule[rule.GetId()] == nil {
			byHarm[harm] = append(byHarm[harm], rule)
		}
		byRule[rule.GetId()] = append(byRule[rule.GetId()], f)
	}
	for harm, title := range harms {
		if harm > 0 {
			printAuditRules(p, title, byHarm[berthv1.AuditHarm(harm)], byRule)
		}
	}
	if p.Wide || hygiene <= maxHygiene {
		printAuditRules(p, "Hygiene", byHarm[0], byRule)
	} else {
		var rows [][]styled
		for _, rule := range byHarm[0] {
			findings := byRule[rule.GetId()]
			rows = append(rows, []styled{paintSeverity(p, rule.GetSeverity()), plain(rule.GetId()),
				plain(someOf([]string{objectText(findings[0].GetObject())}, int32(len(findings))))})
		}
		p.printf("%s\n", p.paint(bold, "── Hygiene, which -o wide lists in full"))
		p.table(nil, rows)
		p.printf("\n")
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
	if platform > 0 {
		p.printf("%s\n", p.paint(dim, "Not listed, as the platform's own: "+count(platform, "finding")+"; -o wide lists all."))
	}
	if len(r.GetIncompleteRules()) > 0 {
		p.printf("%s\n", p.paint(yellow, "There may be more: "+count(len(r.GetIncompleteRules()), "rule")+" lacked objects that could not be read."))
	}
}

// printAuditRules prints a table for each rule, so that its remedy is said once.
func printAuditRules(p *Printer, title string, rules []*berthv1.AuditRule, findings map[string][]*berthv1.AuditFinding) {
	if len(rules) > 0 {
		p.printf("%s\n", p.paint(bold, "── "+title))
	}
	for _, rule := range rules {
		p.printf("%s %s: %s\n", paintSeverity(p, rule.GetSeverity()), p.paint(bold, rule.GetId()), rule.GetSummary())
		printRows(p, nil, findingRows(p, findings[rule.GetId()]), "all")
		p.printf("  %s %s\n\n", p.paint(green, "Remedy:"), rule.GetRemedy())
	}
}

func findingRows(p *Printer, findings []*berthv1.AuditFinding) (rows [][]styled) {
	for _, f := range findings {
		object := plain(objectText(f.GetObject()))
		if f.GetLine() > 0 {
			object += " " + p.paint(dim, fmt.Sprintf("(%s:%d)", f.GetFile(), f.GetLine()))
		}
		for _, evidence := range f.GetEvidence() {
			rows = append(rows, []styled{"", object, plain(evidence)})
			object = ""
		}
	}
	return rows
}
