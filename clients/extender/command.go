package extender

import (
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel/metric"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/clients/internal/shim"
)

// Command returns the program. It serves until its context ends, and logs to its
// standard error.
func Command() *cobra.Command {
	var (
		e       extender
		serving shim.Flags
		mode    string
		verbose bool
	)
	cmd := &cobra.Command{
		Use:   "berth-extender",
		Short: "Answer kube-scheduler's extender calls from a Berth server",
		Long: `Answer kube-scheduler's filter, prioritize and preempt calls. In shadow mode every
node passes, and disagreements are counted on /metrics. In enforce mode pods are kept
off room that is held for others, steered to their own holds, and scored by Berth.
Without a fresh answer from Berth, every node passes.`,
		Example:      "  berth-extender --mode enforce --server 127.0.0.1:7400",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if e.enforce = mode == "enforce"; !e.enforce && mode != "shadow" {
				return fmt.Errorf("--mode is %q, but must be shadow or enforce", mode)
			}
			level := slog.LevelInfo
			if verbose {
				level = slog.LevelDebug
			}
			e.logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
			return serving.Serve(cmd.Context(), shim.Program{Name: cmd.Use, Mode: mode, Timeout: e.timeout, Logger: e.logger, Start: e.start})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&mode, "mode", "shadow", "the `MODE`: shadow or enforce")
	flags.StringVar(&e.profile, "profile", "", "judge and score by the server's scheduler profile `NAME`, and not by the pod's")
	flags.DurationVar(&e.timeout, "timeout", 250*time.Millisecond, "pass every node if Berth has not answered by then")
	flags.BoolVar(&verbose, "verbose", false, "log each disagreement")
	serving.Register(flags, "the scheduler", "127.0.0.1:7402")
	return cmd
}

func (e *extender) start(client *berth.Client, meters metric.MeterProvider) (map[string]http.HandlerFunc, error) {
	e.berth = client.Placement()
	return map[string]http.HandlerFunc{
		"/filter": verb(readOffer, e.filter), "/prioritize": verb(readOffer, e.prioritize), "/preempt": verb(readEvictions, e.preempt),
	}, e.counts.publish(meters)
}
