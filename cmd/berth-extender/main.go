// Command berth-extender answers kube-scheduler's extender calls from a Berth server.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/berthproject/berth/clients/extender"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if extender.Command().ExecuteContext(ctx) != nil {
		os.Exit(2)
	}
}
