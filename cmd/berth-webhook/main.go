// Command berth-webhook answers the API server's admission reviews from a Berth server.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/berthproject/berth/clients/webhook"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if webhook.Command().ExecuteContext(ctx) != nil {
		os.Exit(2)
	}
}
