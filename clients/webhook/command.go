package webhook

import (
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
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
		w       webhook
		serving shim.Flags
		mode    string
	)
	cmd := &cobra.Command{
		Use:   "berth-webhook",
		Short: "Warn at kubectl apply of workloads whose pods would not run",
		Long: `Answer the API server's admission reviews of workloads and their scales, at
POST /validate, by asking a Berth server's gate about each. In warn mode everything
is admitted, with a warning unless the gate passes it. In deny mode what the gate
fails is refused. Without a fresh answer from Berth, everything is admitted in silence.`,
		Example:      "  berth-webhook --server 127.0.0.1:7400 --tls-cert tls.crt --tls-key tls.key",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if w.deny = mode == "deny"; !w.deny && mode != "warn" {
				return fmt.Errorf("--mode is %q, but must be warn or deny", mode)
			}
			w.logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return serving.Serve(cmd.Context(), shim.Program{Name: cmd.Use, Mode: mode, Timeout: w.timeout, Logger: w.logger, Start: w.start})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&mode, "mode", "warn", "the `MODE`: warn or deny")
	flags.DurationVar(&w.timeout, "timeout", 2*time.Second, "admit in silence if Berth has not answered by then")
	flags.StringArrayVar(&w.accept, "accept", nil, "take `NAME`, which Berth cannot judge, to be harmless; can repeat")
	flags.StringSliceVar(&w.neverDeny, "never-deny", []string{"kube-system", "berth-system"}, "only warn in these `NAMESPACES`, so that Berth and the cluster can be repaired")
	serving.Register(flags, "the API server", "127.0.0.1:7404")
	return cmd
}

func (w *webhook) start(client *berth.Client, meters metric.MeterProvider) (map[string]http.HandlerFunc, error) {
	w.berth, w.counts = client.Gate(), map[string]*atomic.Int64{}
	for _, result := range []string{skipped, passed, warned, denied, stale, failed} {
		w.counts[result] = new(atomic.Int64)
	}
	return map[string]http.HandlerFunc{"/validate": w.validate}, shim.Counter(meters.Meter("github.com/berthproject/berth/clients/webhook"),
		"berth.webhook.reviews", "Admission reviews. Those that are stale or failed are admitted in silence.", "result", w.counts)
}
