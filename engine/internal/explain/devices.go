package explain

import (
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

// overall sums up how a part of a need for devices stands on some nodes. It is empty for other conditions.
func overall(c *rules.Condition, nodes cluster.NodeSet, name words.Text) words.Text {
	if part, _ := c.Cause.(rules.DevicePart); part.Overall != nil {
		return part.Overall(nodes, name)
	}
	return words.Text{}
}

// whyNoSuchDevice words the last of some conditions that are all about devices, if it fails everywhere.
func (s *subject) whyNoSuchDevice(conditions []*rules.Condition) words.Text {
	last := conditions[len(conditions)-1]
	part, is := last.Cause.(rules.DevicePart)
	switch {
	case !is || conditions[0].Rule != rules.DynamicResources:
		return words.Text{}
	case part.Kind == rules.DeviceReach && len(conditions) == 1:
		return last.Fact(s.misses[0].Nearest)
	}
	return overall(last, s.Plan.Considered(), words.Text{})
}

// whyNoDevices words a part of a need for devices that all the nodes of a scene fail.
func whyNoDevices(c *rules.Condition, at scene, nearest *cluster.Node) words.Text {
	if text := overall(c, at.nodes, at.name); !text.Empty() {
		return text
	}
	fact := c.Fact(at.misses[0].Nearest)
	if at.count == 1 {
		return words.Say("it needs %s, and %s %s", c.Text, at.name, fact)
	}
	return words.Say("it needs %s, and cannot have that on %s: %s %s", c.Text, at.name, words.Node(nearest.Name), fact)
}

func isDeviceTerm(c *rules.Condition) bool {
	part, _ := c.Cause.(rules.DevicePart)
	return part.Kind == rules.DeviceTerm
}
