package flags

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/cli/internal/help"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Assumptions is the flags that say what to make of whatever Berth cannot judge.
type Assumptions struct {
	accept    []string
	version   string
	asWritten bool
	// These two are registered only for the commands that they bear on.
	catalog   Catalog
	autoscale bool
}

// Register adds the flags. --strict acts on the command's exit status.
func (a *Assumptions) Register(cmd *cobra.Command, c *Common) {
	help.Verdict.Add(cmd, func(flags *pflag.FlagSet) {
		flags.BoolVar(&c.strict, "strict", false, "exit 3, not 0, if the verdict is unknown; gate and upgrade always do")
		flags.StringArrayVar(&a.accept, "accept", nil, "take `NAME` to be harmless though it is not judged: a webhook, policy, kind, scheduler, queue or NodePool, as the answer names it; can repeat")
		flags.StringVar(&a.version, "kubernetes-version", "", "answer as Kubernetes `1.N` would; by default, as the live cluster or else the newest kubelet")
		flags.BoolVar(&a.asWritten, "no-learning", false, "place templates as written, without the sidecars and other changes that live pods show")
	})
}

func (a *Assumptions) fill(_ context.Context, c *Common, request proto.Message) error {
	catalog, err := a.catalog.Read(c.Input)
	assumptions := &berthv1.Assumptions{Accept: a.accept, KubernetesVersion: a.version, NoLearning: a.asWritten, Catalog: catalog}
	if c.Given("autoscale") {
		assumptions.Autoscale = &a.autoscale
	}
	if proto.Size(assumptions) > 0 {
		set(request, "Assumptions", assumptions)
	}
	return err
}
