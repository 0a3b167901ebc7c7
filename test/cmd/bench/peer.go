package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// peerRate returns kube-scheduler's decisions a second, in one of peerbench's modes.
//
// A synthetic workload hardly changes its cluster, so the pods of the first few
// seconds stand for the rest. openb fills its cluster, and is run to the end.
func (b *bench) peerRate(ctx context.Context, name, mode string) (float64, error) {
	if rate, measured := b.peerRates[[2]string{name, mode}]; measured {
		return rate, nil
	}
	budget := "3s"
	if name == "openb" {
		budget = "1h"
	}
	cmd := exec.CommandContext(ctx, filepath.Join(b.bin, "peerbench"), "-scenario", name, "-mode", mode, "-budget", budget,
		"-nodes", strconv.Itoa(b.nodes), "-pods", strconv.Itoa(workloadPods), "-traces", b.traces)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("run kube-scheduler on %s: %w", name, err)
	}
	var result struct{ Decisions, Seconds float64 }
	if err := json.Unmarshal(output, &result); err != nil {
		return 0, fmt.Errorf("read kube-scheduler's result: %w", err)
	}
	rate := result.Decisions / result.Seconds
	b.peerRates[[2]string{name, mode}] = rate
	return rate, nil
}
