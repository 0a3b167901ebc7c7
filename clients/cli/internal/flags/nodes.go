package flags

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Catalog is --catalog.
type Catalog struct{ path string }

// Register adds the flag.
func (c *Catalog) Register(flags *pflag.FlagSet) {
	flags.StringVar(&c.path, "catalog", "", "take instance types and prices from `FILE`: kwok's JSON, or the text of Karpenter's metrics")
	Must(cobra.MarkFlagFilename(flags, "catalog"))
}

// Read returns the file, or nil if none is named.
func (c *Catalog) Read(in Input) (*berthv1.Manifest, error) {
	return in.OneManifest("--catalog", c.path)
}

// RegisterAutoscale adds --autoscale, with the default that the server has for the command.
func (q *Question) RegisterAutoscale(cmd *cobra.Command, byDefault bool) {
	cmd.Flags().BoolVar(&q.assumptions.autoscale, "autoscale", byDefault, "count on the nodes that Karpenter's NodePools would add, and on those that are starting")
}
