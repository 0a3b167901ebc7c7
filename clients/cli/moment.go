package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const timeForms = "2026-03-01T09:30:00Z, '2026-03-01 09:30' in local time, or 90m for that long ago"

// revisionFlag adds --revision and --at, which both end as s.revision.
func (s *session) revisionFlag(cmd *cobra.Command) {
	var at string
	pastHeading.over(cmd, func(flags *pflag.FlagSet) {
		flags.Uint64Var(&s.revision, "revision", 0, "ask the inventory as it was at revision `N` (default the latest)")
		flags.StringVar(&at, "at", "", "ask the inventory as it was at a `TIME`: "+timeForms)
	})
	cmd.MarkFlagsMutuallyExclusive("revision", "at")
	check := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil || !cmd.Flags().Changed("at") {
			return err
		}
		when, err := parseTime(at)
		if err != nil {
			return err
		}
		return s.connect(cmd.Context(), func(c client) (err error) {
			s.revision, err = c.revisionAt(cmd.Context(), when)
			return err
		})
	}
}

func parseTime(text string) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range [...]string{time.RFC3339Nano, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if when, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return when, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time: write %s", text, timeForms)
}

func (c client) revisionAt(ctx context.Context, when time.Time) (uint64, error) {
	response, err := c.RevisionAt(ctx, &berthv1.RevisionAtRequest{Time: timestamppb.New(when)})
	return response.GetRevision(), err
}

// revisionOf reads a revision's number, or a time.
func (c client) revisionOf(ctx context.Context, text string) (uint64, error) {
	if revision, err := strconv.ParseUint(text, 10, 64); err == nil {
		return revision, nil
	}
	when, err := parseTime(text)
	if err != nil {
		return 0, fmt.Errorf("%q is neither a revision nor a time such as %s", text, timeForms)
	}
	return c.revisionAt(ctx, when)
}

func localTime(t *timestamppb.Timestamp) string { return t.AsTime().Local().Format(time.DateTime) }
