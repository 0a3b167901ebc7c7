// Package parity holds Berth to kube-scheduler's answers. It generates cases,
// plays each to both, and shrinks any on which they differ.
package parity

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berthproject/berth/engine/manifest"
)

// Case is the history of one cluster, with questions along the way.
type Case struct {
	// Profile names a scheduler configuration in the profiles folder.
	Profile string `json:"profile"`
	Steps   []Step `json:"steps"`
}

// Step changes the cluster and then asks about it. Any part may be empty.
type Step struct {
	Put Objects `json:"put,omitempty"`
	// Delete has keys, such as "Pod/default/web".
	Delete []string `json:"delete,omitempty"`
	// Ask is a batch of pods. Deciding them leaves the cluster as it was.
	Ask []*corev1.Pod `json:"ask,omitempty"`
}

// Objects is a list of mixed kinds.
type Objects []manifest.Object

// MarshalJSON gives each object its kind, which typed objects leave out.
func (list Objects) MarshalJSON() ([]byte, error) {
	items := make([]json.RawMessage, len(list))
	for i, object := range list {
		var err error
		if items[i], err = manifest.Encode(object).JSON(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(items)
}

// UnmarshalJSON decodes with Kubernetes' code, so that the peer does not see
// objects through Berth's eyes.
func (list *Objects) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	for _, item := range items {
		decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode(item, nil, nil)
		if err != nil {
			return err
		}
		object, ok := decoded.(manifest.Object)
		if !ok {
			return fmt.Errorf("%s is not a kind that Berth keeps", kind.Kind)
		}
		*list = append(*list, object)
	}
	return nil
}
