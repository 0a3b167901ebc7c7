package cli

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// show prints a response as JSON, or else for people.
func (s *session) show(response proto.Message, forPeople func()) error {
	if s.output == "json" {
		return s.out.json(response)
	}
	forPeople()
	return nil
}

// noIf returns errNo if the answer is no.
func noIf(no bool) error {
	if no {
		return errNo
	}
	return nil
}

type answer interface{ GetReport() *berthv1.ReadReport }

// printCaveats goes to standard error in every format, so that a script's user
// sees it too.
func (s *session) printCaveats(a answer, decisions ...*berthv1.Decision) {
	s.printReport(a.GetReport())
	if a, ok := a.(interface{ GetUnknownNodes() []string }); ok && len(a.GetUnknownNodes()) > 0 {
		s.warn("these candidates are not in the inventory: " + strings.Join(a.GetUnknownNodes(), ", "))
	}
	const most = 20
	var shown []string
	for _, d := range decisions {
		for i, text := range slices.Concat(d.GetWarnings(), d.GetUnmodelled()) {
			if i >= len(d.GetWarnings()) {
				text = "not modelled: " + text
			}
			if len(shown) <= most && !slices.Contains(shown, text) {
				if shown = append(shown, text); len(shown) > most {
					s.warn("there are more; -o json has each pod's")
				} else {
					s.warn(d.GetPod() + ": " + text)
				}
			}
		}
	}
}

func (s *session) printNotes(a interface{ GetNotes() []string }) {
	for _, note := range a.GetNotes() {
		s.out.printf("%s\n", s.out.paint(dim, note))
	}
}

func placed(d *berthv1.Decision) bool { return d.GetOutcome() == berthv1.Outcome_OUTCOME_PLACED }

// verdict returns errNo unless every pod is placed.
func verdict(decisions []*berthv1.Decision) error {
	return noIf(countIf(decisions, placed) < len(decisions))
}

func countIf[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

func (p *printer) outcome(d *berthv1.Decision) styled {
	word := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(d.GetOutcome().String(), "OUTCOME_")), "_", " ")
	switch d.GetOutcome() {
	case berthv1.Outcome_OUTCOME_PLACED:
		return p.paint(green, word)
	case berthv1.Outcome_OUTCOME_UNSCHEDULABLE, berthv1.Outcome_OUTCOME_REJECTED:
		return p.paint(red, word)
	}
	return p.paint(yellow, word)
}
