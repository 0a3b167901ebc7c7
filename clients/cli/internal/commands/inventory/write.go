// Package inventory has the commands that write, list and describe an inventory's objects.
package inventory

import (
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// writeOptions is the flags that apply and delete share.
type writeOptions struct {
	flags.Common
	files    []string
	expected uint64
}

func (o *writeOptions) register(cmd *cobra.Command, h *host.Host, ask flags.Ask) {
	o.Register(cmd, h, ask)
	flags.Files(cmd, &o.files)
	cmd.Flags().Uint64Var(&o.expected, "expected-revision", 0, "change nothing unless the inventory is at revision `N`")
}

// expectedRevision returns nil for any.
func (o *writeOptions) expectedRevision() *uint64 {
	if !o.Given("expected-revision") {
		return nil
	}
	return &o.expected
}

type writeResponse interface {
	proto.Message
	GetRevision() uint64
	GetCounts() *berthv1.ChangeCounts
}

func (o *writeOptions) written(response writeResponse, warnings ...string) *answer.Answer {
	if o.Source.ReadsFiles() {
		warnings = append(warnings, "with --inventory there is no server, so nothing is kept")
	}
	if o.Source.ReadsCluster() {
		warnings = append(warnings, "Berth only reads a cluster, and there is no server, so nothing is kept")
	}
	return &answer.Answer{
		Response: response,
		Warnings: warnings,
		Text:     func(p *render.Printer) { render.Written(p, response.GetRevision(), response.GetCounts()) },
	}
}
