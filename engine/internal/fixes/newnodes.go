package fixes

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// MoreNodes says whether adding a node would help. The values are those of the API.
type MoreNodes int

// The answers. Zero means that the question does not arise.
const (
	OfExistingKind MoreNodes = iota + 1
	OnlyOfNewKind
	WouldNotHelp // none of the nodes that were tried does
)

// maxNewNodes is how many nodes are tried.
const maxNewNodes = 6

// newNodes are the nodes to try for a pod.
type newNodes struct {
	offered []offered
	// refusals say why each NodePool has none, if there is none on offer.
	refusals []words.Text
	// needed are nodes that no source has. They are never advised, and only tell what is lacking.
	needed []neededNode
	// otherDevices says that a node with devices that none has might help, which cannot be tried.
	otherDevices bool
}

// offered is a node from a source.
type offered struct {
	*edit
	familiar bool
}

// marketFor opens a market for one pod. It sees the attempt's own view, and so must not outlive that.
func (s *Search) marketFor(ctx context.Context, attempt *schedule.Attempt) (*supply.Market, supply.Want, error) {
	want := supply.Want{Pod: attempt.Admitted(), Shape: attempt.Shape(), Profile: attempt.Profile()}
	market, err := supply.Open(ctx, new(*attempt.View), supply.Sources{Catalog: s.Catalog, NotLike: poorModels(attempt)}, []supply.Want{want})
	return market, want, err
}

// firstNode returns the edit that adds the best node on offer, or nil.
func (s *Search) firstNode(ctx context.Context, attempt *schedule.Attempt) (*edit, error) {
	market, want, err := s.marketFor(ctx, attempt)
	if err != nil {
		return nil, err
	}
	if offers := market.Choices(want, supply.AsItIs, market.Allowance); len(offers) > 0 {
		return s.addNode(market, offers[0]), nil
	}
	return nil, nil
}

// proposeNodes asks the sources.
func (s *Search) proposeNodes(ctx context.Context, attempt *schedule.Attempt, misses []*explain.Miss) (*newNodes, error) {
	market, want, err := s.marketFor(ctx, attempt)
	if err != nil {
		return nil, err
	}
	nodes, offers := &newNodes{otherDevices: needsOtherDevices(misses)}, market.Choices(want, supply.AsItIs, market.Allowance)
	if len(offers) == 0 {
		nodes.refusals, nodes.needed = market.Refusals(want), proposeNeeded(attempt, misses)
		offers = market.Choices(want, supply.AsItIs, nil) // beyond a limit
	}
	for _, o := range offers[:min(len(offers), maxNewNodes)] {
		nodes.offered = append(nodes.offered, offered{s.addNode(market, o), o.Familiar()})
	}
	// A pool that has no node yet shows in no miss. What else the pod needs there follows once one is added.
	if len(offers) == 0 && len(market.Pools) > 0 && (len(want.Pod.Spec.NodeSelector) > 0 || want.Pod.Spec.Affinity != nil) {
		offers = slices.DeleteFunc(market.Choices(want, supply.Tolerant, market.Allowance), func(o *supply.Offer) bool { return o.Copies() })
		if len(offers) > 0 {
			s.queue = append(s.queue, draft{s.addNode(market, offers[0])})
		}
	}
	return nodes, nil
}

func newNodeName(base *cluster.Snapshot) string {
	name := "new-node"
	for i := 2; base.Record(manifest.Key{Kind: manifest.Node, Name: name}).Data != nil; i++ {
		name = fmt.Sprint("new-node-", i)
	}
	return name
}

// addNode adds one with its daemons, and raises its pool's limits if it must.
func (s *Search) addNode(market *supply.Market, o *supply.Offer) *edit {
	changes := words.Each(market.Template(o).Objects(s.Base, newNodeName(s.Base)), put)
	needed := market.Allowance.Needed(o)
	if len(needed) == 0 {
		return onCluster(AddNode, "add a node", 3.5, words.Say("add a node %s", o), changes...)
	}
	limits := map[corev1.ResourceName]string{}
	for _, amount := range needed {
		limits[amount.Name] = amount.Quantity().String()
	}
	changes = append(changes, change{manifest.Key{Kind: supply.NodePool, Name: o.Pool.Name}, func(object manifest.Object) manifest.Object {
		pool := object.DeepCopyObject().(*manifest.Custom)
		for name, quantity := range limits {
			_ = unstructured.SetNestedField(pool.Object, quantity, "spec", "limits", string(name)) // the limits were read as a mapping
		}
		return pool
	}})
	patch, _ := json.Marshal(map[string]any{"spec": map[string]any{"limits": limits}}) // of strings alone
	raised := words.Each(needed, func(a cluster.Amount) words.Text { return words.Say("%s %s", a.Quantity(), words.Resource(a.Name)) })
	return onCluster(AddNode, "add a node", 3.5, words.Say("raise its pool's limit to %s, and add a node %s", words.List(raised), o), changes...).
		by("patch", "nodepool", o.Pool.Name, "--type", "merge", "-p", string(patch))
}

// tryNodes keeps the first node on offer that works. If there is none, it says why.
func (s *Search) tryNodes() (more MoreNodes, whyNot []words.Text, err error) {
	if s.newNodes == nil {
		return 0, nil, nil
	}
	for _, o := range s.newNodes.offered {
		proven, err := s.prove(draft{o.edit}, false)
		switch {
		case err != nil:
			return 0, nil, err
		case proven && o.familiar:
			return OfExistingKind, s.newNodes.refusals, nil
		case proven:
			return OnlyOfNewKind, s.newNodes.refusals, nil
		}
	}
	needed, err := s.tryNeeded()
	switch {
	case err != nil || needed.Empty() && s.newNodes.otherDevices:
		return 0, nil, err
	case needed.Empty():
		return WouldNotHelp, nil, nil
	}
	return OnlyOfNewKind, append(s.newNodes.refusals, needed), nil
}
