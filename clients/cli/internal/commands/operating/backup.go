package operating

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type backupOptions struct{ flags.Common }

// Backup returns `berth backup`.
func Backup(h *host.Host) *cobra.Command {
	var o backupOptions
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a running server's inventory, reservations and history",
		Long:  "Write a backup to FILE, which is replaced only once the new one is whole, or with - to standard output.",
		Example: `  berth backup berth.backup
  berth backup - | gzip > berth.backup.gz`,
		Args: cobra.ExactArgs(1),
	}
	o.Register(cmd, h, o.ask)
	o.IgnoreNamespace()
	return cmd
}

func (o *backupOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	path := args[0]
	if path == host.StdPath && o.Host.Out.IsTerminal() {
		return nil, errors.New("a backup is not text: give a file, or redirect it")
	}
	// A server would go on writing to the file that had been replaced, and lose it all when it stopped.
	if filepath.Base(path) == "berth.db" {
		return nil, errors.New("berth.db is the name of a server's store, which a backup must not replace: choose another")
	}
	client, err := o.Source.Connect(ctx)
	if err != nil {
		return nil, err
	}
	saved := &berthv1.BackupResponse{}
	download := func(w io.Writer) error {
		stream, err := client.Backup(ctx, &berthv1.BackupRequest{})
		if err != nil {
			return err
		}
		for part, err := range rpc.Parts(stream.Recv) {
			if err != nil {
				return err
			}
			saved.Revision = part.GetRevision()
			if _, err := w.Write(part.GetData()); err != nil {
				return err
			}
		}
		return nil
	}
	if path == host.StdPath {
		return &answer.Answer{}, download(o.Host.Stdout)
	}
	if err := writeWhole(path, download); err != nil {
		return nil, err
	}
	return &answer.Answer{Response: saved, Text: func(p *render.Printer) { render.Saved(p, saved.GetRevision(), path) }}, nil
}

func writeWhole(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".berth-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
