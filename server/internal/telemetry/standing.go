package telemetry

import (
	"strings"
	"time"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Standing is one standing answer.
type Standing struct {
	Topic engine.Topic
	// Survey is nil until there is one. Its counts are then left out, as zero would say that all is well.
	*engine.Survey
	Time time.Time
}

func (s Standing) label() string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(berthv1.Topic(s.Topic).String(), "TOPIC_")), "_", "-")
}

// concerns counts those of some topics, which differ in their labels.
func concerns(labels map[engine.Topic][]string) func(*Reading, observer) {
	return func(r *Reading, observe observer) {
		for _, s := range r.Standing {
			if own, counted := labels[s.Topic]; counted && s.Survey != nil {
				observe(float64(len(s.Concerns)), own...)
			}
		}
	}
}

var standingReadings = []reading{
	{name: "berth.pending_pods", description: "Pods that wait for a node, by what is in their way.",
		read: func(r *Reading, observe observer) {
			for _, s := range r.Standing {
				if s.Topic != engine.PendingTopic || s.Survey == nil {
					continue
				}
				pods := map[string]int{}
				for i := range s.Concerns {
					pods[s.Concerns[i].Cause] += s.Concerns[i].Pods
				}
				for _, cause := range engine.PendingCauses() {
					observe(float64(pods[cause]), "cause", cause)
				}
			}
		}},
	{name: "berth.refused_workloads", description: "Workloads that lack pods which the API server refuses to create.",
		read: concerns(map[engine.Topic][]string{engine.UncreatedTopic: nil})},
	{name: "berth.fragile_workloads", description: "Workloads that would not survive the loss of some zone, or of some node.",
		read: concerns(map[engine.Topic][]string{engine.ZoneLossTopic: {"loss", "zone"}, engine.NodeLossTopic: {"loss", "node"}})},
	{name: "berth.undrainable_nodes", description: "Nodes that could not be drained without harm.",
		read: concerns(map[engine.Topic][]string{engine.DrainTopic: nil})},
	{name: "berth.unrestartable_workloads", description: "Workloads whose next restart would stall.",
		read: concerns(map[engine.Topic][]string{engine.RestartTopic: nil})},
	{name: "berth.capped_autoscalers", description: "Autoscalers that could not reach their maximum.",
		read: concerns(map[engine.Topic][]string{engine.ScaleUpTopic: nil})},
	{name: "berth.standing.unjudged", description: "Zones, nodes or workloads that showed no harm, but were not judged in full.",
		read: func(r *Reading, observe observer) {
			for _, s := range r.Standing {
				if s.Survey != nil {
					observe(float64(s.Unjudged), "topic", s.label())
				}
			}
		}},
	{name: "berth.standing.age", unit: "s", description: "How long ago a standing answer was last known to be current, or else the server started.",
		read: func(r *Reading, observe observer) {
			for _, s := range r.Standing {
				observe(time.Since(s.Time).Seconds(), "topic", s.label())
			}
		}},
}
