package recorded

import (
	"cmp"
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
	Upgrade  Verb = "upgrade"  // Nodes, one at a time, with Replicas as the surge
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

// Answer is Berth's, in the terms of a real outcome.
type Answer struct {
	Outcome
	// Asked says how.
	Asked string
}

// Ask returns Berth's answers: to a what-if on the export, to one on what its mirror would
// keep of that and, if the action is a rollout, to the question about rollouts.
func (c *Case) Ask(ctx context.Context) ([]Answer, error) {
	exported, exportErr := snapshot(engine.Read(source("cluster", c.Cluster), new(manifest.Report)))
	mirrored, mirrorErr := snapshot(manifest.Read(source("cluster", c.Cluster), new(manifest.Report), func(o manifest.Object) (manifest.Record, error) {
		return manifest.Mirror(o), nil
	}))
	if err := cmp.Or(exportErr, mirrorErr); err != nil {
		return nil, err
	}
	ofExport, exportErr := c.whatIf(ctx, exported)
	ofMirror, mirrorErr := c.whatIf(ctx, mirrored)
	answers := []Answer{{ofExport, "a what-if"}, {ofMirror, "a what-if on the mirror"}}
	if err := cmp.Or(exportErr, mirrorErr); err != nil || c.Action.Verb != Roll {
		return answers, err
	}

	objects, err := engine.ReadWorkload(source("action", c.Action.Objects), new(manifest.Report))
	if err != nil {
		return nil, err
	}
	progress, err := exported.Rollout(ctx, engine.Question{Objects: objects})
	if err != nil {
		return nil, fmt.Errorf("ask about the rollout: %w", err)
	}
	ofRollout := ofExport // it tells of no pods
	ofRollout.Unfinished = !progress.Completes
	return append(answers, Answer{ofRollout, "a rollout"}), nil
}

func (c *Case) whatIf(ctx context.Context, before *engine.Snapshot) (_ Outcome, err error) {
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
	if a.Verb == Roll {
		answer.Unfinished = slices.ContainsFunc(consequences.Rollouts, func(r *engine.Rollout) bool { return !r.Completes })
	}
	return answer, nil
}

// Gate asks the gate about the objects of the action.
func (c *Case) Gate(ctx context.Context) (*engine.GateAnswer, error) {
	s, clusterErr := snapshot(engine.Read(source("cluster", c.Cluster), new(manifest.Report)))
	items, releaseErr := engine.ReadRelease(source("release", c.Action.Objects), new(manifest.Report))
	if err := cmp.Or(clusterErr, releaseErr); err != nil {
		return nil, err
	}
	return s.Gate(ctx, engine.Release{Items: items}, engine.Question{})
}

// Upgrade asks about replacing the nodes of the action.
func (c *Case) Upgrade(ctx context.Context) (*engine.Replacing, error) {
	s, err := snapshot(engine.Read(source("cluster", c.Cluster), new(manifest.Report)))
	if err != nil {
		return nil, err
	}
	return s.Upgrade(ctx, engine.UpgradeRequest{Nodes: engine.Selection{Names: c.Action.Nodes}, MaxSurge: fmt.Sprint(c.Action.Replicas)}, engine.Question{})
}

func snapshot(records []manifest.Record, err error) (*engine.Snapshot, error) {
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
