package toproto

import (
	corev1 "k8s.io/api/core/v1"

	"strings"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Concern converts one thing that needs attention.
func Concern(topic engine.Topic, autoscaled bool, c *engine.Concern) *berthv1.Concern {
	about := func(command string) []string {
		return []string{"berth", command, strings.ToLower(string(c.Example.Kind)) + "/" + c.Example.Name, "-n", c.Example.Namespace}
	}
	m := &berthv1.Concern{Subject: ref(c.Subject), Example: ref(c.Example), Message: c.Message, Pods: int32(c.Pods), Cause: c.Cause, Domain: c.Domain}
	switch topic {
	case engine.PendingTopic, engine.UncreatedTopic:
		m.Command = about("explain")
	case engine.ZoneLossTopic:
		m.Command = []string{"berth", "whatif", "--fail-nodes", corev1.LabelTopologyZone + "=" + c.Domain}
	case engine.NodeLossTopic:
		m.Command = []string{"berth", "whatif", "--fail-nodes", c.Domain}
	case engine.DrainTopic:
		m.Command = []string{"berth", "whatif", "--drain", c.Subject.Name}
	case engine.RestartTopic:
		m.Command = about("rollout")
	case engine.ScaleUpTopic:
		m.Command = about("capacity")
	}
	if autoscaled {
		m.Command = append(m.Command, "--autoscale")
	}
	return m
}
