package fromproto

import (
	"errors"
	"fmt"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
)

// Records reads changes that are to be stored.
func (in *Input) Records(messages []*berthv1.Change) (all []manifest.Record, err error) {
	changes, err := in.Changes(messages)
	for i, change := range changes {
		if change.Action != engine.Write {
			return nil, failure.Invalid(fmt.Errorf("change %d is for a view or a what-if: only put, delete and delete_manifest can be stored", i+1))
		}
		all = append(all, change.Records...)
	}
	return all, err
}

// Changes reads the changes of a view or a what-if.
func (in *Input) Changes(messages []*berthv1.Change) (changes []engine.Change, err error) {
	changes = make([]engine.Change, len(messages))
	applies, objects := false, 0
	for i, m := range messages {
		changes[i], err = in.change(m)
		if err != nil {
			return nil, err
		}
		if changes[i].Action == 0 {
			return nil, failure.Invalid(fmt.Errorf("change %d is empty", i+1))
		}
		if changes[i].Action == engine.Apply {
			applies, objects = true, objects+len(changes[i].Objects)
		}
	}
	if applies && objects+len(in.Report.Skipped) == 0 {
		return nil, errNoObject
	}
	return changes, nil
}

func (in *Input) change(message *berthv1.Change) (c engine.Change, err error) {
	edit := func(action engine.Action, m *berthv1.NodeEdits) engine.Change {
		return engine.Change{Action: action, Nodes: Selection(m.GetNodes()), Edits: m.GetEdits()}
	}
	switch m := message.GetChange().(type) {
	case *berthv1.Change_Put:
		c.Action = engine.Write
		c.Records, err = Read(in, m.Put, engine.Read)
	case *berthv1.Change_DeleteManifest:
		c.Action = engine.Write
		c.Records, err = Read(in, m.DeleteManifest, readDeletions)
	case *berthv1.Change_Delete:
		c.Action, c.Records = engine.Write, make([]manifest.Record, 1)
		c.Records[0].Key, err = Key(m.Delete)
	case *berthv1.Change_AddNodes:
		return in.newNodes(m.AddNodes)
	case *berthv1.Change_RemoveNodes:
		c.Action, c.Nodes = engine.Remove, Selection(m.RemoveNodes)
	case *berthv1.Change_FailNodes:
		c.Action, c.Nodes = engine.Fail, Selection(m.FailNodes)
	case *berthv1.Change_CordonNodes:
		c.Action, c.Nodes = engine.Cordon, Selection(m.CordonNodes)
	case *berthv1.Change_UncordonNodes:
		c.Action, c.Nodes = engine.Uncordon, Selection(m.UncordonNodes)
	case *berthv1.Change_DrainNodes:
		c.Action, c.Nodes = engine.Drain, Selection(m.DrainNodes)
	case *berthv1.Change_LabelNodes:
		c = edit(engine.Label, m.LabelNodes)
	case *berthv1.Change_TaintNodes:
		c = edit(engine.Taint, m.TaintNodes)
	case *berthv1.Change_ResizeNodes:
		c = edit(engine.Resize, m.ResizeNodes)
	case *berthv1.Change_Apply:
		c.Action = engine.Apply
		c.Objects, err = Read(in, m.Apply, engine.ReadWorkload)
	case *berthv1.Change_Scale:
		c.Action, c.Count = engine.Scale, m.Scale.GetReplicas()
		c.Key, err = Key(m.Scale.GetWorkload())
	case *berthv1.Change_Remove:
		c.Action = engine.Delete
		c.Key, err = Key(m.Remove)
	}
	return c, err
}

func (in *Input) newNodes(m *berthv1.NewNodes) (c engine.Change, err error) {
	c.Action, c.Count = engine.AddNodes, m.GetCount()
	switch {
	case m.GetManifest() != nil:
		c.Objects, err = Read(in, m.GetManifest(), engine.ReadWorkload)
	case m.GetLike() != "":
		c.Key, err = Key(&berthv1.ObjectRef{Kind: "Node", Name: m.GetLike()})
	default:
		err = failure.Invalid(errors.New("new nodes need a manifest, or a node to be like"))
	}
	return c, err
}

// Selection reads a choice of nodes.
func Selection(m *berthv1.NodeSelection) engine.Selection {
	return engine.Selection{Names: m.GetNames(), Selector: m.GetSelector()}
}

func readDeletions(source manifest.Source, report *manifest.Report) ([]manifest.Record, error) {
	return manifest.Read(source, report, func(object manifest.Object) (manifest.Record, error) {
		return manifest.Record{Key: manifest.KeyOf(object)}, nil
	})
}
