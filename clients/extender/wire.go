package extender

import (
	"encoding/json"
	"errors"
	"io"
	"slices"

	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// offer is kube-scheduler's ExtenderArgs. It has NodeNames if the scheduler takes
// us for nodeCacheCapable, and otherwise Nodes.
type offer struct {
	Pod       *pod
	Nodes     *nodeList
	NodeNames *[]string

	names []string // of either
}

// pod is passed on as it came, for the server to decode within its limits. A
// quantity such as 1e-1000000000 would tie up a core.
type pod struct {
	path string
	list []byte // of it alone, since the scheduler leaves out its kind
}

func (p *pod) UnmarshalJSON(data []byte) error {
	var object struct {
		Metadata struct{ Namespace, Name string }
	}
	err := json.Unmarshal(data, &object)
	p.path = object.Metadata.Namespace + "/" + object.Metadata.Name
	p.list = slices.Concat([]byte(`{"apiVersion":"v1","kind":"PodList","items":[`), data, []byte("]}"))
	return err
}

// nodeList keeps nodes as they came, since the scheduler goes on with the copies
// that we return.
type nodeList struct {
	Items []json.RawMessage `json:"items"`
}

func readOffer(body io.Reader) (*offer, error) {
	o := new(offer)
	if err := json.NewDecoder(body).Decode(o); err != nil {
		return nil, err
	}
	switch {
	case o.Pod == nil || o.Nodes == nil && o.NodeNames == nil:
		return nil, errors.New("it needs Pod, and Nodes or NodeNames")
	case o.Nodes == nil:
		o.names = *o.NodeNames
		return o, nil
	}
	for _, item := range o.Nodes.Items {
		var node struct{ Metadata struct{ Name string } }
		if err := json.Unmarshal(item, &node); err != nil {
			return nil, err
		}
		o.names = append(o.names, node.Metadata.Name)
	}
	return o, nil
}

// filterResult is kube-scheduler's ExtenderFilterResult.
type filterResult struct {
	Nodes     *nodeList `json:",omitempty"`
	NodeNames *[]string `json:",omitempty"`
	// The scheduler looks for no victims on these nodes. It cannot see holds, and
	// would find that the pod fits without any.
	FailedAndUnresolvableNodes extenderv1.FailedNodesMap `json:",omitempty"`
}

// without returns the offered nodes less the rejected ones, in the offer's own
// form: the scheduler takes a reply in the other form for a rejection of all.
func (o *offer) without(rejected extenderv1.FailedNodesMap) filterResult {
	result := filterResult{FailedAndUnresolvableNodes: rejected}
	if o.Nodes != nil {
		result.Nodes = &nodeList{Items: []json.RawMessage{}}
	} else {
		result.NodeNames = &[]string{}
	}
	for i, name := range o.names {
		switch {
		case rejected[name] != "":
		case o.Nodes != nil:
			result.Nodes.Items = append(result.Nodes.Items, o.Nodes.Items[i])
		default:
			*result.NodeNames = append(*result.NodeNames, name)
		}
	}
	return result
}
