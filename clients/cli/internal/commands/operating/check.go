package operating

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type checkOptions struct {
	flags.Common
	dataDir string
}

// Check returns `berth check`.
func Check(h *host.Host) *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check [BACKUP | --data-dir DIR]",
		Short: "Look for damage in a running server's store, a data folder or a backup",
		Long: `Compare every object and revision with its checksum. For a folder or a backup, also
check the file's structure and load it as a server would. Nothing is changed. The
exit status is 0 if all is sound, and 2 if not.`,
		Example: `  berth check
  berth check berth.backup`,
		Args: cobra.MaximumNArgs(1),
	}
	o.Register(cmd, h, o.ask)
	o.IgnoreNamespace()
	cmd.Flags().StringVar(&o.dataDir, "data-dir", "", "check the store in `DIR`, which no server is using")
	flags.Must(cmd.MarkFlagDirname("data-dir"))
	return cmd
}

func (o *checkOptions) ask(ctx context.Context, args []string) (_ *answer.Answer, err error) {
	sound := &berthv1.CheckResponse{}
	switch {
	case len(args) > 0 && o.dataDir != "":
		err = errors.New("give a backup or --data-dir, not both")
	case len(args) > 0 && host.IsFolder(args[0]):
		sound.Revision, err = o.Host.Check(args[0])
	case len(args) > 0:
		sound.Revision, err = o.checkBackup(args[0])
	case o.dataDir != "":
		sound.Revision, err = o.Host.Check(o.dataDir)
	default:
		sound, err = o.checkServer(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: sound, Text: func(p *render.Printer) { render.Sound(p, sound.GetRevision()) }}, nil
}

func (o *checkOptions) checkServer(ctx context.Context) (*berthv1.CheckResponse, error) {
	client, err := o.Source.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return client.Check(ctx, &berthv1.CheckRequest{})
}

// checkBackup restores it, which is the one test of a backup that counts.
func (o *checkOptions) checkBackup(path string) (revision uint64, err error) {
	scratch, err := os.MkdirTemp("", "berth-check-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	err = o.Host.WithFile(path, func(_ string, content io.Reader) error {
		_, err := o.Host.Restore(scratch, content)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	return o.Host.Check(scratch)
}
