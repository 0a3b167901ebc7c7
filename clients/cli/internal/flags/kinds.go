package flags

import (
	"errors"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berthproject/berth/clients/cli/internal/host"
)

// Kinds is --kinds.
type Kinds struct{ paths []string }

// Register adds the flag.
func (k *Kinds) Register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&k.paths, "kinds", nil, "also read the custom workloads that `FILE` describes; can repeat")
	Must(cobra.MarkFlagFilename(flags, "kinds", "yaml", "yml", "json"))
}

// Define must come before this process opens an inventory.
func (k *Kinds) Define(h *host.Host) error {
	if len(k.paths) > 0 && h.DefineKinds == nil {
		return errors.New("this program does not take --kinds")
	}
	return h.EachFile(k.paths, func(name string, content io.Reader) error {
		data, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return h.DefineKinds(name, data)
	})
}
