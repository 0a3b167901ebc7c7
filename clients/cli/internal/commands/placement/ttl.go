package placement

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"
)

// ttlFlag is a reservation's time to live.
type ttlFlag struct {
	flag     *pflag.Flag
	duration time.Duration
}

func (f *ttlFlag) register(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.duration, "ttl", 0, "hold the room for `DURATION` from now, up to 24h (default 5m)")
	f.flag = cmd.Flags().Lookup("ttl")
}

// value returns nil to leave it to the server.
func (f *ttlFlag) value() *durationpb.Duration {
	if !f.flag.Changed {
		return nil
	}
	return durationpb.New(f.duration)
}
