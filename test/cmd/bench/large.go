package main

import (
	"context"
	"fmt"
)

func (b *bench) large(ctx context.Context) error {
	b.heading("Decision time at 50,000 nodes, against that at 5,000")
	for _, name := range b.scenarios {
		if name == "openb" { // it has one size
			continue
		}
		usual, err := b.engineRate(ctx, name, usualNodes)
		if err != nil {
			return err
		}
		large, err := b.engineRate(ctx, name, largeNodes)
		if err != nil {
			return err
		}
		b.atMost(name, usual/large, largeFactor, "×", fmt.Sprintf("%s µs against %s µs", short(1e6/large), short(1e6/usual)))
	}
	return b.footprintOf(ctx, largeNodes, smallPods, largeFactor)
}

func (b *bench) largeExported(ctx context.Context) error {
	return b.footprintOf(ctx, largeNodes, exportedPods, largeFactor)
}
