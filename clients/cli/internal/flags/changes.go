package flags

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berthproject/berth/clients/cli/internal/help"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// ChangesHelp explains the change flags' values.
const ChangesHelp = `NODES is a node's name or a label selector. EDITS are as for kubectl, with commas
between them. Change flags can repeat, and count in the order given.`

// changeFlags is hypothetical changes in the order that they were typed. They are
// read once all flags are known, since -n may come later.
type changeFlags []changeFlag

type changeFlag struct {
	name, value string
	parse       changeParser
}

type changeParser func(in Input, value string) ([]*berthv1.Change, error)

func (f *changeFlags) read(in Input) (all []*berthv1.Change, err error) {
	for _, flag := range *f {
		changes, err := flag.parse(in, flag.value)
		if err != nil {
			return nil, fmt.Errorf("--%s %s: %w", flag.name, flag.value, err)
		}
		all = append(all, changes...)
	}
	return all, nil
}

func (f *changeFlags) register(cmd *cobra.Command) {
	add := func(name, usage string, parse changeParser) {
		help.Changes.Add(cmd, func(flags *pflag.FlagSet) {
			flags.Func(name, usage, func(value string) error {
				*f = append(*f, changeFlag{name, value, parse})
				return nil
			})
		})
	}
	add("drain", "`NODES` are drained", onNodes(func(c *berthv1.Change, n *berthv1.NodeSelection) {
		c.Change = &berthv1.Change_DrainNodes{DrainNodes: n}
	}))
	add("cordon", "`NODES` are cordoned", onNodes(func(c *berthv1.Change, n *berthv1.NodeSelection) {
		c.Change = &berthv1.Change_CordonNodes{CordonNodes: n}
	}))
	add("uncordon", "`NODES` are uncordoned", onNodes(func(c *berthv1.Change, n *berthv1.NodeSelection) {
		c.Change = &berthv1.Change_UncordonNodes{UncordonNodes: n}
	}))
	add("fail-nodes", "`NODES` are unreachable, and still listed", onNodes(func(c *berthv1.Change, n *berthv1.NodeSelection) {
		c.Change = &berthv1.Change_FailNodes{FailNodes: n}
	}))
	add("remove-nodes", "`NODES` are deleted", onNodes(func(c *berthv1.Change, n *berthv1.NodeSelection) {
		c.Change = &berthv1.Change_RemoveNodes{RemoveNodes: n}
	}))
	add("label", "labels change, as `EDITS@NODES`", editing("disk=ssd", func(c *berthv1.Change, e *berthv1.NodeEdits) {
		c.Change = &berthv1.Change_LabelNodes{LabelNodes: e}
	}))
	add("taint", "taints change, as `EDITS@NODES`", editing("gpu=a100:NoSchedule", func(c *berthv1.Change, e *berthv1.NodeEdits) {
		c.Change = &berthv1.Change_TaintNodes{TaintNodes: e}
	}))
	add("resize", "allocatable resources change, as `EDITS@NODES`", editing("cpu=8,memory=32Gi", func(c *berthv1.Change, e *berthv1.NodeEdits) {
		c.Change = &berthv1.Change_ResizeNodes{ResizeNodes: e}
	}))
	add("add-nodes", "there are N more of each Node in `[N:]PATH`", parseAddNodes)
	add("add-like", "there are N more nodes like `[N:]NODE`", parseAddLike)
	add("apply", "the manifests at `PATH` are applied", parseApply)
	add("scale", "a workload is scaled, as `KIND/NAME=N`", parseScale)
	add("delete", "`KIND/NAME` is deleted, with its pods", parseDelete)
}

func onNodes(set func(*berthv1.Change, *berthv1.NodeSelection)) changeParser {
	return func(_ Input, value string) ([]*berthv1.Change, error) {
		change := &berthv1.Change{}
		set(change, &berthv1.NodeSelection{Selector: value})
		return []*berthv1.Change{change}, nil
	}
}

func editing(example string, set func(*berthv1.Change, *berthv1.NodeEdits)) changeParser {
	return func(_ Input, value string) ([]*berthv1.Change, error) {
		edits, nodes, found := strings.Cut(value, "@")
		if !found {
			return nil, fmt.Errorf("give the edits and the nodes, such as %s@node-a", example)
		}
		change := &berthv1.Change{}
		set(change, &berthv1.NodeEdits{Nodes: &berthv1.NodeSelection{Selector: nodes}, Edits: strings.Split(edits, ",")})
		return []*berthv1.Change{change}, nil
	}
}

// cutCount parses "[N:]REST".
func cutCount(value string) (count int32, rest string, err error) {
	digits, rest, found := strings.Cut(value, ":")
	n, err := strconv.ParseInt(digits, 10, 32)
	switch {
	case !found || errors.Is(err, strconv.ErrSyntax):
		return 1, value, nil
	case err != nil || n < 1:
		return 0, "", errors.New("the number of nodes is out of range")
	}
	return int32(n), rest, nil
}

func parseAddNodes(in Input, value string) (changes []*berthv1.Change, err error) {
	count, path, err := cutCount(value)
	if err != nil {
		return nil, err
	}
	manifests, err := in.Manifests([]string{path})
	for _, m := range manifests {
		nodes := &berthv1.NewNodes{Template: &berthv1.NewNodes_Manifest{Manifest: m}, Count: count}
		changes = append(changes, &berthv1.Change{Change: &berthv1.Change_AddNodes{AddNodes: nodes}})
	}
	return changes, err
}

func parseAddLike(_ Input, value string) ([]*berthv1.Change, error) {
	count, name, err := cutCount(value)
	nodes := &berthv1.NewNodes{Template: &berthv1.NewNodes_Like{Like: name}, Count: count}
	return []*berthv1.Change{{Change: &berthv1.Change_AddNodes{AddNodes: nodes}}}, err
}

func parseApply(in Input, path string) (changes []*berthv1.Change, err error) {
	manifests, err := in.Manifests([]string{path})
	for _, m := range manifests {
		changes = append(changes, &berthv1.Change{Change: &berthv1.Change_Apply{Apply: m}})
	}
	return changes, err
}

func parseScale(in Input, value string) ([]*berthv1.Change, error) {
	name, digits, _ := strings.Cut(value, "=")
	replicas, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return nil, errors.New("give the workload and a number of replicas, such as deployment/api=10")
	}
	refs, err := in.Refs([]string{name})
	if err != nil {
		return nil, err
	}
	return []*berthv1.Change{{Change: &berthv1.Change_Scale{Scale: &berthv1.Scale{Workload: refs[0], Replicas: int32(replicas)}}}}, nil
}

func parseDelete(in Input, name string) ([]*berthv1.Change, error) {
	refs, err := in.Refs([]string{name})
	if err != nil {
		return nil, err
	}
	return []*berthv1.Change{{Change: &berthv1.Change_Remove{Remove: refs[0]}}}, nil
}
