package fromproto

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
)

// Offers reads the nodes that an autoscaler could add.
func (in *Input) Offers(messages []*berthv1.Offer) ([]engine.Offer, error) {
	offers := make([]engine.Offer, len(messages))
	for i, m := range messages {
		objects, err := Read(in, m.GetTemplate(), engine.ReadWorkload)
		if err != nil {
			return nil, err
		}
		offers[i].Count = int(m.GetCount())
		if len(objects) == 1 {
			offers[i].Template, _ = objects[0].(*corev1.Node)
		}
		if offers[i].Template == nil {
			return nil, failure.Invalid(fmt.Errorf("offers[%d].template must be one Node", i))
		}
	}
	return offers, nil
}
