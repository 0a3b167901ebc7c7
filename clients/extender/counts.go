package extender

import (
	"errors"
	"sync/atomic"

	"go.opentelemetry.io/otel/metric"

	"github.com/berthproject/berth/clients/internal/shim"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type counts struct {
	answered, stale, failed        atomic.Int64 // questions
	fits, disagrees, held, unknown atomic.Int64 // nodes
	steered                        atomic.Int64 // pods
	spared                         atomic.Int64 // nodes
	uncached                       atomic.Int64 // calls
}

func (c *counts) addNodes(answer *berthv1.AssessResponse) {
	c.unknown.Add(int64(len(answer.GetUnknownNodes())))
	for _, node := range answer.GetNodes() {
		switch {
		case node.GetFits():
			c.fits.Add(1)
		case node.GetHeld():
			c.held.Add(1)
		default:
			c.disagrees.Add(1)
		}
	}
}

// publish makes metrics of the counts.
func (c *counts) publish(meters metric.MeterProvider) error {
	meter := meters.Meter("github.com/berthproject/berth/clients/extender")
	return errors.Join(
		shim.Counter(meter, "berth.extender.questions", "Questions for Berth. Unless one is answered, every node passes.",
			"result", map[string]*atomic.Int64{"answered": &c.answered, "stale": &c.stale, "failed": &c.failed}),
		shim.Counter(meter, "berth.extender.nodes", "Nodes that passed kube-scheduler's filters, by Berth's verdict.",
			"verdict", map[string]*atomic.Int64{"fits": &c.fits, "disagrees": &c.disagrees, "held": &c.held, "unknown": &c.unknown}),
		shim.Counter(meter, "berth.extender.own_holds", "Filter calls that offered a pod the node of its hold.",
			"", map[string]*atomic.Int64{"": &c.steered}),
		shim.Counter(meter, "berth.extender.spared_nodes", "Nodes taken out of a preemption, as holds would have left the pod no room.",
			"", map[string]*atomic.Int64{"": &c.spared}),
		shim.Counter(meter, "berth.extender.whole_node_calls", "Filter calls from a scheduler with nodeCacheCapable false, which spoils its scores.",
			"", map[string]*atomic.Int64{"": &c.uncached}),
	)
}
