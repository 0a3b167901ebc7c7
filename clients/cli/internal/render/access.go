package render

import (
	"cmp"
	"fmt"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// CanI prints whether a user may do something, and by which binding.
func CanI(p *Printer, user string, r *berthv1.CanIResponse) {
	printYesOrNo(p, r.GetAllowed())
	grant := r.GetGrant()
	switch {
	case grant == nil:
		p.printf("No binding lets %s %s.\nGroups: %s\n", cmp.Or(user, "the groups"), operationText(r.GetOperation()), strings.Join(r.GetGroups(), ", "))
	case grant.GetBinding() == nil:
		p.printf("%s may do anything, and needs no binding.\n", objectText(grant.GetSubject()))
	default:
		p.printf("%s gives %s %s.\n", objectText(grant.GetBinding()), objectText(grant.GetSubject()), ruleText(grant))
	}
}

// WhoCan lists who may do something.
func WhoCan(p *Printer, r *berthv1.WhoCanResponse) {
	var rows [][]styled
	for _, grant := range r.GetGrants() {
		row := []styled{plain(objectText(grant.GetSubject())), p.paint(dim, "needs none")}
		if grant.GetBinding() != nil {
			row = []styled{row[0], plain(objectText(grant.GetBinding())), plain(ruleText(grant))}
		}
		rows = append(rows, row)
	}
	p.printf("%s\n", p.paint(bold, "These may "+operationText(r.GetOperation())+":"))
	p.table([]string{"SUBJECT", "BINDING", "ROLE"}, rows)
	if r.GetIncomplete() {
		p.printf("%s\n", p.paint(yellow, "There may be more: some roles or bindings could not be read."))
	}
}

func printYesOrNo(p *Printer, yes bool) {
	if yes {
		p.printf("%s\n", p.paint(green, "yes"))
	} else {
		p.printf("%s\n", p.paint(red, "no"))
	}
}

func ruleText(grant *berthv1.AccessGrant) string {
	role, source := objectText(grant.GetRole()), objectText(grant.GetSource())
	if source == role {
		return fmt.Sprintf("%s (rules[%d])", role, grant.GetRule())
	}
	return fmt.Sprintf("%s (rules[%d] of %s)", role, grant.GetRule(), source)
}

func operationText(op *berthv1.AccessOperation) string {
	if op.GetUrl() != "" {
		return op.GetVerb() + " " + op.GetUrl()
	}
	text := op.GetVerb() + " " + op.GetResource()
	for _, part := range [...][2]string{{".", op.GetApiGroup()}, {"/", op.GetSubresource()}, {" named ", op.GetName()}} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	if op.GetNamespace() == "" {
		return text + " across the cluster"
	}
	return text + " in " + op.GetNamespace()
}
