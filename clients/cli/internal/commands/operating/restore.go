package operating

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
)

type restoreOptions struct {
	host    *host.Host
	dataDir string
}

// Restore returns `berth restore`.
func Restore(h *host.Host) *cobra.Command {
	o := restoreOptions{host: h}
	cmd := &cobra.Command{
		Use:   "restore FILE --data-dir DIR",
		Short: "Make a data folder from a backup",
		Long: `FILE is a backup, - for standard input, or the berth.db of a stopped server or replica.
DIR must have no store: nothing is ever replaced. The result is a single server's.`,
		Example: "  berth restore berth.backup --data-dir /var/lib/berth",
		Args:    cobra.ExactArgs(1),
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error { return o.restore(args[0]) }
	cmd.Flags().StringVar(&o.dataDir, "data-dir", "", "make the store in `DIR`")
	flags.Must(cmd.MarkFlagRequired("data-dir"))
	flags.Must(cmd.MarkFlagDirname("data-dir"))
	return cmd
}

func (o *restoreOptions) restore(path string) error {
	if host.IsFolder(path) {
		return fmt.Errorf("%s is a folder: give a backup, or the berth.db in it", path)
	}
	return o.host.WithFile(path, func(name string, content io.Reader) error {
		revision, err := o.host.Restore(o.dataDir, content)
		if err != nil {
			return fmt.Errorf("restore %s: %w", name, err)
		}
		return answer.Finish(o.host, answer.Table, &answer.Answer{Text: func(p *render.Printer) { render.Restored(p, revision, o.dataDir) }})
	})
}
