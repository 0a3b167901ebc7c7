package parity

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

// The shrinker edits a case as a tree of JSON. It drops only what is named here,
// so that what is left is still something that an API server would accept.
var (
	droppableFields = sets.New(
		"put", "delete", "ask", "labels", "deletionTimestamp", "conditions",
		"taints", "unschedulable", "images", "declaredFeatures", "nodeInfo", "daemonEndpoints",
		"tolerations", "nodeSelector", "topologySpreadConstraints", "schedulingGates", "preemptionPolicy", "nominatedNodeName",
		"affinity", "nodeAffinity", "podAffinity", "podAntiAffinity", "namespaces", "namespaceSelector",
		"requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution",
		"minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy", "matchLabelKeys",
		"initContainers", "containerStatuses", "initContainerStatuses", "resources", "overhead", "ports", "volumes",
		"volumeMounts", "restartPolicyRules", "hostUsers", "allowedTopologies", "lastProbeTime", "lastTransitionTime")
	// These lose entries, though never the last.
	thinnableFields = sets.New(
		"steps", "put", "delete", "ask", "labels", "allocatable", "requests", "taints", "images",
		"tolerations", "nodeSelector", "nodeSelectorTerms", "matchExpressions", "topologySpreadConstraints",
		"requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution",
		"containers", "initContainers", "ports", "volumes", "drivers")
)

// Shrink returns, as YAML, the smallest case that it finds which disagrees in
// the same aspect as the one given, and that case's disagreement.
func Shrink(ctx context.Context, k Kubernetes, c *Case, aspect string) (text []byte, disagreement string, err error) {
	s := &shrinker{ctx: ctx, aspect: aspect, judge: Judge{Kubernetes: k}}
	defer s.judge.Close()
	data, err := json.Marshal(c)
	if err != nil {
		return nil, "", err
	}
	if err := json.Unmarshal(data, &s.root); err != nil {
		return nil, "", err
	}
	if !s.stillFails() {
		return nil, "", errors.New("the disagreement does not repeat: it depends on chance or on an earlier case")
	}
	for s.progress {
		s.progress = false
		s.visit(s.root)
	}
	text, err = yaml.Marshal(s.root)
	return text, s.last, err
}

type shrinker struct {
	ctx      context.Context
	judge    Judge
	aspect   string
	root     map[string]any
	progress bool
	last     string
}

func (s *shrinker) stillFails() bool {
	var c Case
	data, err := json.Marshal(s.root)
	if err != nil || json.Unmarshal(data, &c) != nil {
		return false
	}
	var d *Disagreement
	if err = s.judge.Play(s.ctx, &c); !errors.As(err, &d) || d.Aspect != s.aspect {
		return false
	}
	s.progress, s.last = true, err.Error()
	return true
}

// visit thins a whole level before it goes deeper: large cuts make the rest cheap.
func (s *shrinker) visit(values ...any) {
	var below []any
	for _, value := range values {
		object, ok := value.(map[string]any)
		if !ok {
			continue
		}
		for _, field := range slices.Sorted(maps.Keys(object)) {
			if droppableFields.Has(field) && s.drop(object, field) {
				continue
			}
			if thinnableFields.Has(field) {
				s.thin(object, field)
			}
			if list, ok := object[field].([]any); ok {
				below = append(below, list...)
			} else {
				below = append(below, object[field])
			}
		}
	}
	if len(below) > 0 {
		s.visit(below...)
	}
}

func (s *shrinker) drop(object map[string]any, field string) bool {
	value := object[field]
	delete(object, field)
	if s.stillFails() {
		return true
	}
	object[field] = value
	return false
}

func (s *shrinker) thin(object map[string]any, field string) {
	switch entries := object[field].(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if len(entries) > 1 {
				s.drop(entries, key)
			}
		}
	case []any:
		for width := len(entries) / 2; width > 0; width /= 2 {
			for end := len(entries); end > 0; end -= width {
				fewer := slices.Concat(entries[:max(end-width, 0)], entries[end:])
				if object[field] = fewer; len(fewer) > 0 && s.stillFails() {
					entries = fewer
				}
			}
		}
		object[field] = entries
	}
}
