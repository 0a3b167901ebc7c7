package extender

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// offer is kube-scheduler's ExtenderArgs. It has NodeNames if the scheduler takes
// us for nodeCacheCapable, and otherwise Nodes.
type offer struct {
	Pod       *pod
	Nodes     *nodeList
	NodeNames *[]nodeName

	names   []string // of either
	victims []string // the UIDs of the pods that would be evicted from them, in a preemption
}

// pod is passed on as it came, for the server to decode within its limits. A
// quantity such as 1e-1000000000 would tie up a core.
type pod struct {
	path string
	list []byte // of it alone, since the scheduler leaves out its kind
}

func (p *pod) UnmarshalJSON(data []byte) error {
	if len(data) > maxPodBytes {
		return fmt.Errorf("the pod is over the limit of %d MiB", maxPodBytes>>20)
	}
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
	Items []excerpt `json:"items"`
}

// An excerpt is a json.RawMessage that is not copied, so what it is decoded from must stay as it is.
type excerpt []byte

func (e *excerpt) UnmarshalJSON(data []byte) error {
	*e = data
	return nil
}

func readOffer(body []byte) (*offer, error) {
	const nodesDepth = 3
	if err := checkShape(body, nodesDepth, maxNodes, errTooManyNodes); err != nil {
		return nil, err
	}
	var o offer
	if err := json.Unmarshal(body, &o); err != nil {
		return nil, err
	}
	switch {
	case o.Pod == nil || o.Nodes == nil && o.NodeNames == nil:
		return nil, errors.New("it needs Pod, and Nodes or NodeNames")
	case o.Nodes == nil:
		for _, name := range *o.NodeNames {
			o.names = append(o.names, string(name))
		}
	default:
		for _, item := range o.Nodes.Items {
			var node struct{ Metadata struct{ Name nodeName } }
			if err := json.Unmarshal(item, &node); err != nil {
				return nil, err
			}
			o.names = append(o.names, string(node.Metadata.Name))
		}
	}
	if len(o.names) > maxNodes {
		return nil, errTooManyNodes
	}
	return &o, nil
}

// A nodeName is refused before it is copied, if no node can have it.
type nodeName string

func (n *nodeName) UnmarshalText(text []byte) error {
	if len(text) > maxNameBytes {
		return fmt.Errorf("a node's name is over the limit of %d bytes", maxNameBytes)
	}
	*n = nodeName(text)
	return nil
}

// filterResult is kube-scheduler's ExtenderFilterResult.
type filterResult struct {
	Nodes     *nodeList `json:",omitempty"`
	NodeNames *[]string `json:",omitempty"`
	// The scheduler looks for no victims on these nodes. It cannot see holds, and
	// would find that the pod fits without any.
	FailedAndUnresolvableNodes extenderv1.FailedNodesMap `json:",omitempty"`
}

// writeTo writes whole nodes one by one, where an encoder would gather a copy of them all.
func (r filterResult) writeTo(w io.Writer) error {
	nodes := r.Nodes
	if nodes == nil {
		return json.NewEncoder(w).Encode(r)
	}
	out := bufio.NewWriterSize(w, 64<<10) // it keeps the first error, for Flush
	_, _ = out.WriteString(`{"Nodes":{"items":[`)
	for i, item := range nodes.Items {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_, _ = out.Write(item)
	}
	_, _ = out.WriteString("]}")
	if len(r.FailedAndUnresolvableNodes) > 0 {
		_, _ = out.WriteString(`,"FailedAndUnresolvableNodes":`)
		_ = json.NewEncoder(out).Encode(r.FailedAndUnresolvableNodes)
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

// without returns the offered nodes less the rejected ones, in the offer's own
// form: the scheduler takes a reply in the other form for a rejection of all.
func (o *offer) without(rejected extenderv1.FailedNodesMap) filterResult {
	result := filterResult{FailedAndUnresolvableNodes: rejected}
	if o.Nodes != nil {
		result.Nodes = &nodeList{Items: []excerpt{}}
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
