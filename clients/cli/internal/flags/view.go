package flags

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/cli/internal/help"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// View is the inventory that a question is asked of: a revision, with changes.
type View struct {
	revision                     Revision
	changes                      changeFlags
	withoutPlanned, mirroredOnly bool
}

// Register adds the flags for the revision and the changes.
func (v *View) Register(cmd *cobra.Command) {
	v.revision.Register(cmd)
	v.changes.register(cmd)
}

// RegisterWithPlanned also adds the ways to leave out what is not a mirrored cluster's own.
func (v *View) RegisterWithPlanned(cmd *cobra.Command) {
	v.Register(cmd)
	help.Planned.Add(cmd, func(flags *pflag.FlagSet) {
		flags.BoolVar(&v.withoutPlanned, "without-planned", false, "leave out the nodes that were applied beside a mirrored cluster's")
		flags.BoolVar(&v.mirroredOnly, "mirrored-only", false, "leave out all planned objects, and holds")
	})
}

// HasChanges reports whether any change flag is given.
func (v *View) HasChanges() bool { return len(v.changes) > 0 }

func (v *View) fill(ctx context.Context, c *Common, request proto.Message) error {
	changes, err := v.changes.read(c.Input)
	if err != nil {
		return err
	}
	view := &berthv1.View{Changes: changes, WithoutPlanned: v.withoutPlanned, MirroredOnly: v.mirroredOnly}
	set(request, "View", view)
	return v.revision.fill(ctx, c, view)
}
