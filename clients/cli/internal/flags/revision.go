package flags

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/clients/cli/internal/help"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// TimeForms are the ways to write a time, for help and errors.
const TimeForms = "2026-03-01T09:30:00Z, '2026-03-01 09:30' in local time, or 90m for that long ago"

// Revision is a revision of the inventory, given by its number or by a time.
type Revision struct {
	number uint64
	at     string
}

// Register adds --revision and --at.
func (r *Revision) Register(cmd *cobra.Command) {
	help.Past.Add(cmd, func(flags *pflag.FlagSet) {
		flags.Uint64Var(&r.number, "revision", 0, "ask the inventory as it was at revision `N` (default the latest)")
		flags.StringVar(&r.at, "at", "", "ask the inventory as it was at a `TIME`: "+TimeForms)
	})
	cmd.MarkFlagsMutuallyExclusive("revision", "at")
}

func (r *Revision) fill(ctx context.Context, c *Common, request proto.Message) error {
	if !c.Given("at") {
		set(request, "Revision", r.number)
		return nil
	}
	when, err := ParseTime(r.at)
	if err != nil {
		return err
	}
	client, err := c.Source.Connect(ctx)
	if err != nil {
		return err
	}
	number, err := revisionAt(ctx, client, when)
	set(request, "Revision", number)
	return err
}

// ParseTime reads any of TimeForms.
func ParseTime(text string) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range [...]string{time.RFC3339Nano, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if when, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return when, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time: write %s", text, TimeForms)
}

// ParseRevision reads a revision's number, or looks up that of a time.
func ParseRevision(ctx context.Context, client *rpc.Client, text string) (uint64, error) {
	if revision, err := strconv.ParseUint(text, 10, 64); err == nil {
		return revision, nil
	}
	when, err := ParseTime(text)
	if err != nil {
		return 0, fmt.Errorf("%q is neither a revision nor a time such as %s", text, TimeForms)
	}
	return revisionAt(ctx, client, when)
}

func revisionAt(ctx context.Context, client *rpc.Client, when time.Time) (uint64, error) {
	response, err := client.RevisionAt(ctx, &berthv1.RevisionAtRequest{Time: timestamppb.New(when)})
	return response.GetRevision(), err
}
