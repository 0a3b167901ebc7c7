// Package answer is how every command ends: with its caveats, its answer in the
// chosen format, and its exit status.
package answer

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	"github.com/berthproject/berth/clients/cli/internal/yesno"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Format is a value of --output.
type Format string

// Every command with --output has Table and JSON, and names any others that it offers.
const (
	Table Format = "table"
	Wide  Format = "wide"
	JSON  Format = "json"
	YAML  Format = "yaml"
	SARIF Format = "sarif"
)

// Formats has a way to print an answer for each of some formats.
type Formats map[Format]func(*render.Printer) error

// Answer is what a command has found out. Any field may be unset.
type Answer struct {
	// Response is what JSON prints. Its report and the exit status are read from it.
	Response proto.Message
	// Decisions are those of the response whose warnings are to be shown.
	Decisions []*berthv1.Decision
	// Warnings are the command's own.
	Warnings []string
	// Text prints Table and Wide.
	Text func(*render.Printer)
	// Formats prints the command's other formats. An entry also replaces the usual way.
	Formats Formats
	// Fails makes the exit status 1 by a bar that the user has set, such as --fail-on.
	Fails bool
}

// ExitStatus is the error of a command whose answer, already printed, is not yes.
type ExitStatus int

// No is the exit status of an answer that is no.
const No ExitStatus = 1

func (s ExitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Finish prints an answer, and returns nil for yes or else an ExitStatus. Any other
// error means that it could not be printed. Caveats go to standard error in every
// format, so that a script's user sees them too.
func Finish(h *host.Host, format Format, a *Answer) error {
	render.Caveats(h.Err, a.Response, a.Decisions, a.Warnings)
	if err := a.print(h.Out, format); err != nil {
		return err
	}
	if a.Fails || yesno.IsNo(a.Response) {
		return No
	}
	return nil
}

func (a *Answer) print(p *render.Printer, format Format) error {
	p.Wide = format == Wide
	switch {
	case a.Formats[format] != nil:
		return a.Formats[format](p)
	case format == JSON && a.Response != nil:
		return render.JSON(p, a.Response)
	case a.Text != nil:
		a.Text(p)
	}
	return nil
}
