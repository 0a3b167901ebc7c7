// Replay has Berth place a benchmark scenario, and checks each of its choices with
// kube-scheduler: the node must have the top score, and a refusal the same words.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/berthproject/berth/test/internal/scenario"
	"github.com/berthproject/berth/test/parity"
)

func main() {
	var options scenario.Options
	options.AddFlags(flag.CommandLine, "openb")
	flag.Parse()
	if err := replay(options); err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(1)
	}
}

func replay(options scenario.Options) error {
	s, err := scenario.New(options)
	if err != nil {
		return err
	}
	var judge parity.Judge
	defer judge.Close()
	c := &parity.Case{Profile: "default", Steps: []parity.Step{{Put: s.Inventory, Ask: s.Workload}}}
	if err := judge.Play(context.Background(), c); err != nil {
		return err
	}
	fmt.Printf("%s: kube-scheduler agrees with every decision\n%s", options.Name, &judge.Tally)
	return nil
}
