package flags

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/help"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/rpc"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Question is the flags of every command that has pods placed. One that is added to
// Register and fill reaches all of them.
type Question struct {
	Common

	schedulerConfig SchedulerConfig
	profile         string
	assumptions     Assumptions
}

// Register is as for Common. Every question has a wide format.
func (q *Question) Register(cmd *cobra.Command, h *host.Host, ask Ask, ownFormats ...answer.Format) {
	q.Common.Register(cmd, h, ask, append([]answer.Format{answer.Wide}, ownFormats...)...)
	q.assumptions.Register(cmd, &q.Common)
	q.Source.registerDryRun(cmd)
	help.Scheduler.Add(cmd, func(flags *pflag.FlagSet) {
		q.schedulerConfig.Register(flags)
		q.assumptions.catalog.Register(flags)
		flags.StringVar(&q.profile, "profile", "", "decide every pod by the scheduler profile `NAME`, not by its schedulerName")
	})
}

func (q *Question) fill(ctx context.Context, c *Common, request proto.Message) error {
	set(request, "Profile", q.profile)
	return c.Fill(ctx, request, &q.schedulerConfig, &q.assumptions)
}

// Prepare is as for Common, and gives the request the question's own flags too.
func (q *Question) Prepare(ctx context.Context, request proto.Message, parts ...Part) (*rpc.Client, error) {
	return q.Common.Prepare(ctx, request, append(slices.Clip(parts), q)...)
}

// SchedulerConfig is --scheduler-config.
type SchedulerConfig struct{ path string }

// Register adds the flag.
func (s *SchedulerConfig) Register(flags *pflag.FlagSet) {
	flags.StringVar(&s.path, "scheduler-config", "", "decide by the KubeSchedulerConfiguration in `FILE`")
	Must(cobra.MarkFlagFilename(flags, "scheduler-config", "yaml", "yml", "json"))
}

// Read returns the file, or nil if none is named.
func (s *SchedulerConfig) Read(in Input) (*berthv1.Manifest, error) {
	return in.OneManifest("--scheduler-config", s.path)
}

func (s *SchedulerConfig) fill(_ context.Context, c *Common, request proto.Message) error {
	config, err := s.Read(c.Input)
	set(request, "SchedulerConfig", config)
	return err
}
