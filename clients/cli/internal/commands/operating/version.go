package operating

import (
	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
)

// Version returns `berth version`.
func Version(h *host.Host) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of Berth, and of the Kubernetes that it models",
		Example: "  berth version",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		return answer.Finish(h, answer.Table, &answer.Answer{Text: render.Version})
	}
	return cmd
}
