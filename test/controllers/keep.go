package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/berthproject/berth/internal/recorded"
)

// Keep writes a case, less the parts of its export that bear on nothing.
func Keep(ctx context.Context, c *recorded.Case, path string) error {
	whole, err := c.Ask(ctx)
	if err != nil {
		return err
	}
	small := *c
	if small.Cluster, err = trim(c.Cluster); err != nil {
		return err
	}
	if small.Action.Objects, err = trim(c.Action.Objects); err != nil {
		return err
	}
	if err := small.Write(path); err != nil {
		return err
	}
	kept, err := recorded.Read(path)
	if err != nil {
		return err
	}
	answers, err := kept.Ask(ctx)
	if err == nil && !slices.EqualFunc(answers, whole, func(a, b recorded.Answer) bool { return a.Compare(b.Outcome) == recorded.Same }) {
		return fmt.Errorf("%s lacks something that Berth reads: its answers are %s, and were %s", path, answers, whole)
	}
	return err
}

// idle are fields that are defaults, or that tell of nothing but time and bookkeeping.
var idle = []string{
	"managedFields", "resourceVersion", "blockOwnerDeletion", "example.com/poked",
	"lastProbeTime", "lastTransitionTime", "lastUpdateTime", "lastHeartbeatTime", "lastPhaseTransitionTime", "message",
	"terminationMessagePath", "terminationMessagePolicy", "imagePullPolicy", "dnsPolicy", "schedulerName", "securityContext",
	"enableServiceLinks", "progressDeadlineSeconds", "revisionHistoryLimit",
	"nodeInfo", "daemonEndpoints", "containerStatuses", "qosClass",
}

var uid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func trim(objects []json.RawMessage) (trimmed []json.RawMessage, err error) {
	for _, data := range objects {
		var object map[string]any
		if err := json.Unmarshal(uid.ReplaceAllFunc(data, func(id []byte) []byte { return id[:8] }), &object); err != nil {
			return nil, err
		}
		if object["kind"] == "Node" {
			delete(object["status"].(map[string]any), "capacity")
		}
		drop(object)
		if data, err = json.Marshal(object); err != nil {
			return nil, err
		}
		trimmed = append(trimmed, data)
	}
	return trimmed, nil
}

func drop(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			drop(item)
		}
	case map[string]any:
		maps.DeleteFunc(v, func(key string, _ any) bool { return slices.Contains(idle, key) })
		for key, field := range v {
			if key != "data" { // a revision's is a patch, which no reader fills defaults into
				drop(field)
			}
		}
	}
}
