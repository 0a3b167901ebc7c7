package cli

import (
	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) exportCommand() *cobra.Command {
	var changes changeFlags
	var redact bool
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the inventory as manifests",
		Long: `Write every object as YAML, or with -o json as one Kubernetes List, which is faster
to read. --inventory reads either back to the same answers.`,
		Example: `  berth export --at 24h > yesterday.yaml
  berth export --redact --inventory cluster.json > shareable.yaml`,
		Args: cobra.NoArgs,
	}
	s.commonFlags(cmd, "yaml")
	output := cmd.Flags().Lookup("output")
	output.Usage, output.DefValue = "the output `FORMAT`: yaml, json", "yaml"
	s.revisionFlag(cmd)
	s.addChangeFlags(cmd, &changes)
	cmd.Flags().BoolVar(&redact, "redact", false, "replace names and labels with stand-ins that give the same outcomes and scores")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		view := &berthv1.View{Revision: s.revision}
		if view.Changes, err = changes.read(); err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) error {
			stream, err := c.Export(cmd.Context(), &berthv1.ExportRequest{View: view, Redact: redact})
			if err != nil {
				return err
			}
			return s.printExport(stream.Recv)
		})
	}
	return cmd
}

func (s *session) printExport(next func() (*berthv1.ExportResponse, error)) error {
	const opening = `{"apiVersion": "v1", "kind": "List", "items": [`
	written := false
	err := receive(next, func(part *berthv1.ExportResponse) error {
		s.printReport(part.GetReport())
		if s.output != "json" {
			s.out.printf("---\n")
			return s.printManifests(part.GetObjects())
		}
		for _, object := range part.GetObjects() {
			before := ","
			if !written {
				before, written = opening, true
			}
			s.out.write(escapeControls([]byte(before + "\n" + object.GetJson())))
		}
		return s.out.failure
	})
	if err != nil || s.output != "json" {
		return err
	}
	if !written {
		s.out.printf(opening)
	}
	s.out.printf("\n]}\n")
	return nil
}
