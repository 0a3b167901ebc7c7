package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a running server's inventory, reservations and history",
		Long:  "Write a backup to FILE, which is replaced only once the new one is whole, or with - to standard output.",
		Example: `  berth backup berth.backup
  berth backup - | gzip > berth.backup.gz`,
		Args: cobra.ExactArgs(1),
	}
	s.commonFlags(cmd)
	ignoreNamespace(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == stdinPath && s.out.terminal {
			return errors.New("a backup is not text: give a file, or redirect it")
		}
		// A server would go on writing to the file that had been replaced, and lose it all when it stopped.
		if filepath.Base(args[0]) == "berth.db" {
			return errors.New("berth.db is the name of a server's store, which a backup must not replace: choose another")
		}
		return s.connect(cmd.Context(), func(c client) error {
			saved := &berthv1.BackupResponse{}
			download := func(w io.Writer) error {
				stream, err := c.Backup(cmd.Context(), &berthv1.BackupRequest{})
				if err != nil {
					return err
				}
				return receive(stream.Recv, func(part *berthv1.BackupResponse) error {
					saved.Revision = part.GetRevision()
					_, err := w.Write(part.GetData())
					return err
				})
			}
			if args[0] == stdinPath {
				return download(s.Stdout)
			}
			if err := writeWhole(args[0], download); err != nil {
				return err
			}
			return s.show(saved, func() { s.out.printf("Saved revision %d in %s.\n", saved.GetRevision(), args[0]) })
		})
	}
	return cmd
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

func (s *session) restoreCommand() *cobra.Command {
	var dataDir string
	cmd := &cobra.Command{
		Use:   "restore FILE --data-dir DIR",
		Short: "Make a data folder from a backup",
		Long: `FILE is a backup, - for standard input, or the berth.db of a stopped server or replica.
DIR must have no store: nothing is ever replaced. The result is a single server's.`,
		Example: "  berth restore berth.backup --data-dir /var/lib/berth",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if isFolder(args[0]) {
				return fmt.Errorf("%s is a folder: give a backup, or the berth.db in it", args[0])
			}
			return s.withFile(args[0], func(name string, content io.Reader) error {
				revision, err := s.Restore(dataDir, content)
				if err != nil {
					return fmt.Errorf("restore %s: %w", name, err)
				}
				s.out.printf("Restored revision %d in %s.\n", revision, dataDir)
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&dataDir, "data-dir", "", "make the store in `DIR`")
	must(cmd.MarkFlagRequired("data-dir"))
	must(cmd.MarkFlagDirname("data-dir"))
	return cmd
}

func (s *session) checkCommand() *cobra.Command {
	var dataDir string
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
	s.commonFlags(cmd)
	ignoreNamespace(cmd)
	cmd.Flags().StringVar(&dataDir, "data-dir", "", "check the store in `DIR`, which no server is using")
	must(cmd.MarkFlagDirname("data-dir"))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		sound := &berthv1.CheckResponse{}
		switch {
		case len(args) > 0 && dataDir != "":
			return errors.New("give a backup or --data-dir, not both")
		case len(args) > 0 && isFolder(args[0]):
			sound.Revision, err = s.Check(args[0])
		case len(args) > 0:
			sound.Revision, err = s.checkBackup(args[0])
		case dataDir != "":
			sound.Revision, err = s.Check(dataDir)
		default:
			err = s.connect(cmd.Context(), func(c client) (err error) {
				sound, err = c.Check(cmd.Context(), &berthv1.CheckRequest{})
				return err
			})
		}
		if err != nil {
			return err
		}
		return s.show(sound, func() { s.out.printf("Sound, at revision %d.\n", sound.GetRevision()) })
	}
	return cmd
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checkBackup restores it, which is the one test of a backup that counts.
func (s *session) checkBackup(path string) (revision uint64, err error) {
	scratch, err := os.MkdirTemp("", "berth-check-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	err = s.withFile(path, func(_ string, content io.Reader) error {
		_, err := s.Restore(scratch, content)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	return s.Check(scratch)
}
