// Command berth-expander chooses Cluster Autoscaler's node group by Berth's simulation.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/berthproject/berth/clients/expander"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if expander.Command().ExecuteContext(ctx) != nil {
		os.Exit(2)
	}
}
