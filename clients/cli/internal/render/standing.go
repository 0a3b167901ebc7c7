package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

var topicTitles = map[berthv1.Topic]string{
	berthv1.Topic_TOPIC_PENDING:   "Workloads with pending pods, by cause",
	berthv1.Topic_TOPIC_UNCREATED: "Workloads whose pods are never created",
	berthv1.Topic_TOPIC_ZONE_LOSS: "Workloads that would not survive the loss of a zone",
	berthv1.Topic_TOPIC_NODE_LOSS: "Workloads that would not survive the loss of a node",
	berthv1.Topic_TOPIC_DRAIN:     "Nodes that could not be drained",
	berthv1.Topic_TOPIC_RESTART:   "Workloads whose next restart would stall",
	berthv1.Topic_TOPIC_SCALE_UP:  "Workloads whose autoscaler could not reach its maximum",
}

// Standing prints a line for each answer, and under it the concerns with their commands.
func Standing(p *Printer, r *berthv1.StandingResponse) {
	for _, a := range r.GetAnswers() {
		title := cmp.Or(topicTitles[a.GetTopic()], a.GetTopic().String())
		state := "not answered yet"
		if a.GetTime() != nil {
			state = fmt.Sprintf("%d, as of %v ago", a.GetTotal(), max(time.Since(a.GetTime().AsTime()), 0).Round(time.Second))
		}
		if a.GetUnjudged() > 0 {
			state += fmt.Sprintf("; %d tried and not judged in full", a.GetUnjudged())
		}
		p.printf("%s: %s\n", p.paint(bold, title), state)
		if a.GetError() != "" {
			p.printf("  %s\n", p.paint(yellow, "It cannot be renewed: "+a.GetError()))
		}
		for _, c := range a.GetConcerns() {
			name := strings.ReplaceAll(c.GetSubject().GetKind()+"/"+c.GetSubject().GetNamespace()+"/"+c.GetSubject().GetName(), "//", "/")
			if a.GetTopic() <= berthv1.Topic_TOPIC_UNCREATED {
				name += " (" + count(c.GetPods(), "pod") + ")"
			}
			p.printf("  %s: %s\n    %s\n", name, c.GetMessage(), p.paint(dim, shellLine(c.GetCommand()...)))
		}
		if left := int(a.GetTotal()) - len(a.GetConcerns()); left > 0 {
			p.printf("  and %d more; --limit lists up to 1000\n", left)
		}
	}
}
