package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// History prints revisions with their changes.
func History(p *Printer, r *berthv1.HistoryResponse) {
	for _, commit := range r.GetCommits() {
		printCommit(p, commit)
		p.printf("\n")
	}
	switch {
	case r.GetNextRevision() > 0:
		p.printf("%s\n", p.paint(dim, fmt.Sprintf("There is more: go on with --revision %d.", r.GetNextRevision())))
	case len(r.GetCommits()) == 0:
		p.printf("No such changes.\n")
	}
	if r.GetNextRevision() == 0 && r.GetOldestRevision() > 1 {
		p.printf("%s\n", p.paint(dim, fmt.Sprintf("Changes before revision %d are no longer kept.", r.GetOldestRevision())))
	}
}

// Diff prints what differs between two revisions.
func Diff(p *Printer, r *berthv1.DiffResponse) {
	printChanges(p, "", r.GetChanges())
	p.printf("%s between revisions %d and %d.\n", p.paint(bold, count(len(r.GetChanges()), "difference")), r.GetFromRevision(), r.GetToRevision())
}

func printCommit(p *Printer, commit *berthv1.Commit) {
	p.printf("%s  %s\n", p.paint(bold, fmt.Sprint("Revision ", commit.GetRevision())), localTime(commit.GetTime()))
	changes, left := firstFew(p, commit.GetChanges(), maxRows)
	printChanges(p, "  ", changes)
	more := left + int(commit.GetMoreChanges())
	if more > 0 {
		p.printf("  and %d more: berth diff %d %d\n", more, commit.GetRevision()-1, commit.GetRevision())
	}
}

func printChanges(p *Printer, indent styled, changes []*berthv1.ObjectChange) {
	for _, change := range changes {
		ref, verb := change.GetRef(), enumText(change.GetType(), "CHANGE_TYPE_")
		name := strings.Join(slices.DeleteFunc([]string{ref.GetKind(), ref.GetNamespace(), ref.GetName()}, func(part string) bool { return part == "" }), "/")
		p.printf("%s%s %s by %s\n", indent, name, verb, cmp.Or(change.GetActor(), "an unnamed caller"))
		for _, field := range change.GetFields() {
			before, after := clip(p, field.GetBefore()), clip(p, field.GetAfter())
			switch {
			case before == "":
				p.printf("%s  %s\n", indent, p.paint(green, "+ "+field.GetPath()+": "+after))
			case after == "":
				p.printf("%s  %s\n", indent, p.paint(red, "- "+field.GetPath()+": "+before))
			default:
				p.printf("%s  %s\n", indent, p.paint(yellow, "~ "+field.GetPath()+": "+before+" → "+after))
			}
		}
	}
}

// clip shortens a value to about a line, unless the output is wide.
func clip(p *Printer, value string) string {
	if runes := []rune(value); len(runes) > 120 && !p.Wide {
		return string(runes[:119]) + "…"
	}
	return value
}
