package main

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/berthproject/berth/clients/cli"
)

const fuzzInventory = `
{apiVersion: v1, kind: Node, metadata: {name: a, labels: {zone: a}}, status: {allocatable: {cpu: 2, memory: 4Gi, pods: 4}}}
---
{apiVersion: v1, kind: Node, metadata: {name: b, labels: {zone: b}}, status: {allocatable: {cpu: 2, memory: 4Gi, pods: 4}}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]},
  metadata: {name: web-x, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]}}`

// changeFlags are those that take no path, with a value for each. The fuzzer must
// not choose which files are read.
var changeFlags = [...][2]string{
	{"drain", "a"}, {"cordon", "zone in (a,b)"}, {"uncordon", "zone!=a"}, {"fail-nodes", "zone=a,!gpu"}, {"remove-nodes", "b"},
	{"label", "disk=ssd,zone-@a"}, {"taint", "gpu=a100:NoExecute,old-@zone"}, {"resize", "cpu=1e1,memory=9Ei@b"},
	{"add-like", "2:a"}, {"scale", "rs/web=3"}, {"delete", "pod/web-x"},
}

// FuzzChangeFlags asks that a what-if with any two changes be answered, or be
// refused with a reason.
func FuzzChangeFlags(f *testing.F) {
	for i, flag := range changeFlags {
		next := (i + 4) % len(changeFlags)
		f.Add(uint8(i), flag[1], uint8(next), changeFlags[next][1])
	}
	f.Add(uint8(7), "cpu=1e-1000000000@a", uint8(9), "rs/web=2000000000")
	f.Fuzz(func(t *testing.T, first uint8, firstValue string, second uint8, secondValue string) {
		flag := func(i uint8, value string) string {
			return "--" + changeFlags[int(i)%len(changeFlags)][0] + "=" + value
		}
		var stdout, stderr bytes.Buffer
		app := cli.App{Stdin: strings.NewReader(fuzzInventory), Stdout: &stdout, Stderr: &stderr, Open: open}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second) // 150,000 replicas are allowed, and teach nothing
		defer cancel()
		status := app.Run(ctx, []string{"whatif", "--inventory", "-", flag(first, firstValue), flag(second, secondValue)})
		switch {
		case strings.Contains(stderr.String(), "internal error: the server's log"):
			t.Errorf("the server failed: %s", &stderr)
		case status == 2 && stderr.Len() == 0, status != 2 && stdout.Len() == 0:
			t.Errorf("the exit status is %d, with nothing to say why", status)
		case bytes.ContainsRune(stdout.Bytes(), '\x1b'), bytes.ContainsRune(stderr.Bytes(), '\x1b'):
			t.Errorf("an escape reaches the terminal: %q %q", &stdout, &stderr)
		}
	})
}
