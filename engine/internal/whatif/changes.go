// Package whatif plays changes out on a fork, as the cluster's controllers and
// scheduler would: drains and failures, scaling, rollouts, and filling it up.
package whatif

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Action is a kind of change.
type Action int

// The actions, each with the fields of Change that it reads.
const (
	Write    Action = iota + 1 // Records, as they are
	AddNodes                   // Count of each of Objects, or like the node Key
	Remove                     // Nodes
	Fail                       // Nodes
	Cordon                     // Nodes
	Uncordon                   // Nodes
	Drain                      // Nodes
	Label                      // Nodes, with Edits such as "disk=ssd" and "disk-"
	Taint                      // Nodes, with Edits such as "gpu=a100:NoSchedule" and "gpu-"
	Resize                     // Nodes, with Edits such as "cpu=8"
	Apply                      // Objects, which their controllers act on
	Scale                      // Key, to Count replicas
	Delete                     // Key, with the pods that it owns
)

// Change is one thing that might happen to a cluster.
type Change struct {
	Action  Action
	Records []manifest.Record
	Objects []manifest.Object
	Key     manifest.Key
	Count   int32
	Nodes   Selection
	Edits   []string

	// withZone says that nodes fail because their zone does.
	withZone bool
	// template, if set, is that of the one node to add.
	template *nodetemplate.Template
}

// checkLimits refuses changes that ask for too much, before any is made.
func checkLimits(changes []Change) error {
	edits, added := 0, 0
	for _, c := range changes {
		edits += len(c.Edits)
		if c.Action != AddNodes {
			continue
		}
		templates := 0
		for _, object := range c.Objects {
			if manifest.KindOf(object) == manifest.Node {
				templates++
			}
		}
		added += max(int(c.Count), 1) * max(templates, 1)
	}
	return cmp.Or(
		limit.Check(len(changes), limit.Changes, "changes"),
		limit.Check(edits, limit.Edits, "edits to nodes"),
		limit.Check(added, limit.NewNodes, "new nodes"),
	)
}

// Selection is some nodes, by name and by a selector in kubectl's syntax.
type Selection struct {
	Names    []string
	Selector string
}

// isOfPlaces reports whether nodes are selected by their zone or region.
func (sel Selection) isOfPlaces() bool {
	requirements, _ := labels.ParseToRequirements(sel.Selector) // Resolve reports a bad one
	return slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return supply.IsOfPlace(r.Key()) })
}

// Resolve returns the names of some nodes, in order. Selecting nothing is taken for a mistake.
func Resolve(s *cluster.Snapshot, sel Selection) ([]string, error) {
	sel.Selector = strings.TrimSpace(sel.Selector) // a blank one would match every node
	if len(sel.Names) == 0 && sel.Selector == "" {
		return nil, words.Errorf("a change selects no nodes: give names or a label selector")
	}
	names := slices.Clone(sel.Names)
	for _, name := range names {
		if _, exists := s.NodeNamed(name); !exists {
			return nil, cluster.NotFound(manifest.Key{Kind: manifest.Node, Name: name})
		}
	}
	if _, isName := s.NodeNamed(sel.Selector); isName { // as a selector, it would ask for a label of that name
		names = append(names, sel.Selector)
	} else if sel.Selector != "" {
		selector, err := labels.Parse(sel.Selector)
		if err != nil {
			return nil, words.Errorf("%q is not a node's name or a label selector: %s", words.Name(sel.Selector), err.Error())
		}
		for n := range s.AllNodes().All() {
			if node := s.Node(n); selector.Matches(labels.Set(node.Labels)) {
				names = append(names, node.Name)
			}
		}
	}
	if len(names) == 0 {
		return nil, words.Errorf("no node has the name or labels %q", words.Name(sel.Selector))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
