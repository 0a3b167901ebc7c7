package recorded

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// version is that of the control plane that the cases come from.
const version = "1.34"

// Verb is a kind of action.
type Verb string

// The verbs, each with the fields of Action that it reads.
const (
	Drain    Verb = "drain"    // Nodes
	Fail     Verb = "fail"     // Nodes
	Remove   Verb = "remove"   // Nodes
	Cordon   Verb = "cordon"   // Nodes
	Uncordon Verb = "uncordon" // Nodes
	Taint    Verb = "taint"    // Nodes and Edits
	Label    Verb = "label"    // Nodes and Edits
	Add      Verb = "add"      // Objects, which are nodes
	Apply    Verb = "apply"    // Objects
	Roll     Verb = "roll"     // Objects, which is one workload with a new template
	Scale    Verb = "scale"    // Key and Replicas
	Delete   Verb = "delete"   // Key
)

var actions = map[Verb]engine.Action{
	Drain: engine.Drain, Fail: engine.Fail, Remove: engine.Remove, Cordon: engine.Cordon, Uncordon: engine.Uncordon,
	Taint: engine.Taint, Label: engine.Label, Add: engine.AddNodes,
	Apply: engine.Apply, Roll: engine.Apply, Scale: engine.Scale, Delete: engine.Delete,
}

// Action is one thing that is done to a cluster.
type Action struct {
	Verb  Verb     `json:"verb"`
	Nodes []string `json:"nodes,omitempty"`
	// Edits are written as for `kubectl taint` and `kubectl label`.
	Edits []string `json:"edits,omitempty"`
	// Key is KIND/NAMESPACE/NAME.
	Key      string            `json:"key,omitempty"`
	Replicas int32             `json:"replicas,omitempty"`
	Objects  []json.RawMessage `json:"objects,omitempty"`
}

// Ask returns Berth's answer, in the terms of a real outcome.
func (c *Case) Ask(ctx context.Context) (Outcome, error) {
	before, err := c.snapshot()
	if err != nil {
		return Outcome{}, err
	}
	a := c.Action
	change := engine.Change{Action: actions[a.Verb], Nodes: engine.Selection{Names: a.Nodes}, Edits: a.Edits, Count: a.Replicas}
	if a.Key != "" {
		change.Key = manifest.ParseKey(a.Key)
	}
	if change.Objects, err = engine.ReadWorkload(source("action", a.Objects), new(manifest.Report)); err != nil {
		return Outcome{}, err
	}
	consequences, err := before.WhatIf(ctx, []engine.Change{change}, engine.Question{})
	if err != nil {
		return Outcome{}, fmt.Errorf("ask what if: %w", err)
	}

	var pods []*corev1.Pod
	for record := range consequences.Snapshot().List(manifest.Pod, "", manifest.Key{}) {
		pod, err := record.Decode()
		if err != nil {
			return Outcome{}, err
		}
		pods = append(pods, pod.(*corev1.Pod))
	}
	answer := Count(a, pods)
	answer.Verdict = map[engine.Verdict]string{engine.Yes: Yes, engine.No: No, engine.Unknown: Unknown}[consequences.Verdict]
	for _, cause := range consequences.Causes {
		answer.Why = append(answer.Why, cause.Message)
	}
	if a.Verb != Roll {
		return answer, nil
	}
	answer.Unfinished = slices.ContainsFunc(consequences.Rollouts, func(r *engine.Rollout) bool { return !r.Completes })
	return answer, c.askRollout(ctx, before, !answer.Unfinished)
}

// askRollout holds the question about a rollout to the what-if's answer.
func (c *Case) askRollout(ctx context.Context, before *engine.Snapshot, completes bool) error {
	objects, err := engine.ReadWorkload(source("action", c.Action.Objects), new(manifest.Report))
	if err != nil {
		return err
	}
	progress, err := before.Rollout(ctx, engine.Question{Objects: objects})
	if err != nil {
		return fmt.Errorf("ask about the rollout: %w", err)
	}
	if progress.Completes != completes {
		return fmt.Errorf("that the rollout completes is %t by Rollout, and %t by WhatIf", progress.Completes, completes)
	}
	return nil
}

func (c *Case) snapshot() (*engine.Snapshot, error) {
	records, err := engine.Read(source("cluster", c.Cluster), new(manifest.Report))
	if err != nil {
		return nil, err
	}
	s, _, err := new(engine.Snapshot).Apply(records)
	if err != nil {
		return nil, err
	}
	return s.As(version)
}

func source(name string, objects []json.RawMessage) manifest.Source {
	s := manifest.Source{Name: name}
	for _, object := range objects {
		s.Data = append(append(s.Data, object...), '\n')
	}
	return s
}
