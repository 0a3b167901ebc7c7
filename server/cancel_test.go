package server

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// counted is a context that is cancelled after some number of looks. It counts the work
// between them in allocations, which unlike time do not depend on the machine.
type counted struct {
	context.Context
	cancel context.CancelFunc

	mu                 sync.Mutex
	cancelAfter, looks int
	atLook, atCancel   uint64
	gap                string // the stack after too much work without a look
}

func allocations() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:objects"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (c *counted) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err, now := c.Context.Err(), allocations() // it is cancelled just after a look, which is the worst time
	if now-c.atLook > mostAfterCancel {
		c.gap = fmt.Sprintf("%d allocations before %s", now-c.atLook, debug.Stack())
	}
	c.looks, c.atLook = c.looks+1, now
	if c.looks == c.cancelAfter {
		c.atCancel = now
		c.cancel()
	}
	return err
}

const (
	crowdedNodes = 200
	podsOnEach   = 16
)

// crowded has full nodes, no two of a kind, and some pending pods.
func crowded(label string) string {
	var objects []string
	add := func(format string, args ...any) { objects = append(objects, fmt.Sprintf(format, args...)) }
	const spec = `"containers": [{"name": "c", "image": "i", "resources": {"requests": {"cpu": "1"}}}]`
	add(`{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 10}`)
	for i := range crowdedNodes {
		add(`{"apiVersion": "v1", "kind": "Node", "status": {"allocatable": {"cpu": "%d", "pods": "110"}},
			"metadata": {"name": "n%d", "labels": {"topology.kubernetes.io/zone": "z%d", "rack": "r%d"}}}`, podsOnEach, i, i%3, i/3)
		add(`{"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "a%d"}, "spec": {"replicas": %d, "selector": {"matchLabels": {"app": "a%[1]d"}},
			"template": {"metadata": {"labels": {"app": "a%[1]d"}}, "spec": {%[3]s}}}}`, i, podsOnEach, spec)
		for j := range podsOnEach {
			node := fmt.Sprint("n", (i+j)%crowdedNodes)
			if i%20+j == 0 {
				node = ""
			}
			add(`{"apiVersion": "v1", "kind": "Pod", "spec": {"nodeName": %q, %s}, "metadata": {"name": "a%d-%d", "labels": {"app": "a%[3]d", "own": "%[5]s%[4]d"},
				"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "a%[3]d", "controller": true}]}}`, node, spec, i, j, label)
		}
	}
	return "[" + strings.Join(objects, ",") + "]"
}

// longRequests has, as JSON, some that keep each method busy. A view of the past is long
// for all that take one.
func longRequests() map[string][]string {
	workload := func(kind string, replicas, cpus int, spec string) string {
		return fmt.Sprintf(`"workload": {"manifests": [{"text": %q}]}`, fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: w}, spec: {replicas: %d, selector: {matchLabels: {app: w}},
			template: {metadata: {labels: {app: w}}, spec: {%s containers: [{name: c, image: i, resources: {requests: {cpu: %d}}}]}}}}`, kind, replicas, spec, cpus))
	}
	const (
		past      = `"view": {"revision": 1}`
		operation = `"operation": {"verb": "get", "resource": "pods"}`
		template  = `{"text": "{apiVersion: v1, kind: Node, metadata: {name: t}, status: {allocatable: {cpu: 16, pods: 110}}}"}`
	)
	many, preempting := workload("Deployment", 1000, 1, ""), workload("Deployment", 3, podsOnEach, "priorityClassName: high,")
	var kinds string
	for i := range 2000 {
		kinds += fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "t%d"}, "status": {"allocatable": {"cpu": "16"}}}`, i)
	}
	everything := fmt.Sprintf(`{"text": %q}`, crowded("third"))
	return map[string][]string{
		"Schedule": {
			preempting, workload("StatefulSet", 1000, 0, ""), workload("StatefulSet", 500, 0, "") + `, "reserve": {}`,
			many + `, "view": {"changes": [{"put": ` + everything + `}]}`,
		},
		"Explain":          {preempting, many, `"pending": {}, "redact": true`},
		"Assess":           {past + `, "candidateNodes": ["n1"], "pod": {"text": "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}"}`},
		"ListReservations": {`"revision": 1`},
		"WhatIf":           {`"changes": [{"drainNodes": {"selector": "topology.kubernetes.io/zone=z0"}}]`},
		"Capacity":         {workload("Deployment", 1, 0, "") + `, "candidateNodes": ["n1", "n2"]`},
		"Upgrade":          {`"nodes": {"selector": "rack in (r1, r2, r3)"}`},
		"Gate":             {`"survive": "zone", ` + strings.TrimSuffix(strings.TrimPrefix(workload("Deployment", 20, 0, ""), `"workload": {`), "}")},
		"Resilience":       {``},
		"Rollout":          {workload("Deployment", 100, 1, "priorityClassName: high,")},
		"Provision":        {``, many + `, "templates": [` + template + `]`, fmt.Sprintf(`"templates": [{"text": %q}]`, kinds)},
		"RankOffers":       {many + `, "offers": [{"count": 50, "template": ` + template + `}]`},
		"Consolidate":      {`"nodes": {"selector": "rack in (r1, r2, r3)"}`},
		"Apply":            {`"changes": [{"put": ` + everything + `}], "expectedRevision": 1`},
		"Import":           {`"manifest": ` + everything + `, "expectedRevision": 1`},
		"Get":              {`"revision": 1, "ref": {"kind": "Node", "name": "n1"}`},
		"List":             {`"pageSize": 5000`},
		"Nodes":            {past},
		"Check":            {``},
		"Backup":           {``},
		"History":          {`"actor": "nobody"`},
		"Diff":             {`"fromRevision": 1`},
		"Export":           {``, `"redact": true`},
		"Blame":            {many},
		"Replay":           {many + `, "before": {` + past + `}`},
		"Audit":            {`"enable": ["all"]`},
		"CanI":             {past + `, "user": "u", ` + operation},
		"WhoCan":           {past + `, ` + operation},
		"CanReach":         {past + `, "from": {"ip": "192.0.2.1"}, "to": {"workload": {"kind": "Pod", "name": "a1-1"}}, "port": "80"`},

		// These do one short thing or, as Watch, send each part that they read.
		"Renew": nil, "Release": nil, "Status": nil, "Standing": nil, "RevisionAt": nil, "Watch": nil,
	}
}

// mostAfterCancel is in allocations. Decoding the pods of the inventory once takes more.
const mostAfterCancel = 60_000

func TestEveryMethodStopsSoonOnceCancelled(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // each processor may finish a step
	s, err := Open(Config{DataDir: t.TempDir()})
	must(t, err)
	defer s.Close()
	methods, requests := s.methods(nil), longRequests()
	for _, m := range methods {
		if m.Name == berthv1.InventoryService_Import_FullMethodName {
			for _, label := range []string{"first", "second"} {
				must(t, m.Handler.Call(t.Context(), &berthv1.ImportRequest{Manifest: &berthv1.Manifest{Content: &berthv1.Manifest_Text{Text: crowded(label)}}}))
			}
		}
	}
	for _, m := range methods {
		if m.Handler.Call == nil { // grpc-go's own
			continue
		}
		texts, listed := requests[path.Base(m.Name)]
		if !listed {
			t.Errorf("%s needs a line in longRequests", m.Name)
		}
		for i, text := range texts {
			t.Run(fmt.Sprint(path.Base(m.Name), i), func(t *testing.T) {
				call := func(cancelAfter int) (*counted, error) {
					request := m.Handler.Request.(proto.Message).ProtoReflect().Type().New().Interface()
					must(t, protojson.Unmarshal([]byte("{"+text+"}"), request))
					ctx := &counted{cancelAfter: cancelAfter, atLook: allocations()}
					ctx.Context, ctx.cancel = context.WithCancel(t.Context())
					defer ctx.cancel()
					return ctx, m.Handler.Call(ctx, request)
				}
				whole, err := call(0)
				if err != nil && !strings.Contains(err.Error(), "not 1") || whole.looks < 3 { // writes are refused at the last moment
					t.Fatalf("it looked at its context %d times: %v", whole.looks, err)
				}
				if _ = whole.Err(); whole.gap != "" { // its end counts as one
					t.Errorf("it did not look at its context for %s", whole.gap)
				}
				for _, after := range []int{1, 1 + whole.looks/4} {
					ctx, err := call(after)
					if work := allocations() - ctx.atCancel; !errors.Is(err, context.Canceled) || work > mostAfterCancel {
						t.Errorf("cancelled after %d of %d looks, it allocated %d times more, and returned %.200v", after, whole.looks, work, err)
					}
				}
			})
		}
	}
}
