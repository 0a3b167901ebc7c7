package extender

import (
	"fmt"
	"net/http"
	"sync/atomic"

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

const metrics = `# HELP berth_extender_questions_total Questions for Berth. Unless one is answered, every node passes.
# TYPE berth_extender_questions_total counter
berth_extender_questions_total{result="answered"} %d
berth_extender_questions_total{result="stale"} %d
berth_extender_questions_total{result="failed"} %d
# HELP berth_extender_nodes_total Nodes that passed kube-scheduler's filters, by Berth's verdict.
# TYPE berth_extender_nodes_total counter
berth_extender_nodes_total{verdict="fits"} %d
berth_extender_nodes_total{verdict="disagrees"} %d
berth_extender_nodes_total{verdict="held"} %d
berth_extender_nodes_total{verdict="unknown"} %d
# HELP berth_extender_own_holds_total Filter calls that offered a pod the node of its hold.
# TYPE berth_extender_own_holds_total counter
berth_extender_own_holds_total %d
`

func (c *counts) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = fmt.Fprintf(w, metrics, // the caller may have left
		c.answered.Load(), c.stale.Load(), c.failed.Load(),
		c.fits.Load(), c.disagrees.Load(), c.held.Load(), c.unknown.Load(), c.steered.Load())
}
