package extender

import (
	"context"
	"errors"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type counts struct {
	answered, stale, failed        atomic.Int64 // questions
	fits, disagrees, held, unknown atomic.Int64 // nodes
	steered                        atomic.Int64 // pods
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

// publish makes metrics of the counts. They show from the start, at zero.
func (c *counts) publish(meters metric.MeterProvider) error {
	meter := meters.Meter("github.com/berthproject/berth/clients/extender")
	counter := func(name, description string, label attribute.Key, values map[string]*atomic.Int64) error {
		_, err := meter.Int64ObservableCounter(name, metric.WithDescription(description),
			metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
				for value, count := range values {
					if label == "" {
						o.Observe(count.Load())
					} else {
						o.Observe(count.Load(), metric.WithAttributes(label.String(value)))
					}
				}
				return nil
			}))
		return err
	}
	return errors.Join(
		counter("berth.extender.questions", "Questions for Berth. Unless one is answered, every node passes.",
			"result", map[string]*atomic.Int64{"answered": &c.answered, "stale": &c.stale, "failed": &c.failed}),
		counter("berth.extender.nodes", "Nodes that passed kube-scheduler's filters, by Berth's verdict.",
			"verdict", map[string]*atomic.Int64{"fits": &c.fits, "disagrees": &c.disagrees, "held": &c.held, "unknown": &c.unknown}),
		counter("berth.extender.own_holds", "Filter calls that offered a pod the node of its hold.",
			"", map[string]*atomic.Int64{"": &c.steered}),
	)
}
