// Package answer is how every command ends: with its caveats, its answer in the
// chosen format, and its exit status.
package answer

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Format is a value of --output.
type Format string

// Every command with --output has Table and JSON, and names any others that it offers.
const (
	Table    Format = "table"
	Wide     Format = "wide"
	JSON     Format = "json"
	YAML     Format = "yaml"
	SARIF    Format = "sarif"
	Markdown Format = "markdown"
	JUnit    Format = "junit"
)

// Formats has a way to print an answer for each of some formats.
type Formats map[Format]func(*render.Printer) error

// Answer is what a command has found out. Any field may be unset.
type Answer struct {
	// Response is what JSON prints. Its report, warnings and verdict are read from it.
	Response proto.Message
	// Warnings are the command's own.
	Warnings []string
	// Text prints Table and Wide.
	Text func(*render.Printer)
	// Formats prints the command's other formats. An entry also replaces the usual way.
	Formats Formats
	// Strict gives an unknown an exit status of its own.
	Strict bool
}

// ExitStatus is the error of a command whose answer, already printed, is not yes.
type ExitStatus int

// The exit statuses of answers that are not yes.
const (
	No      ExitStatus = 1
	Unknown ExitStatus = 3
)

func (s ExitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Finish prints an answer, and returns nil for yes or else an ExitStatus. Any other
// error means that it could not be printed. Caveats go to standard error in every
// format, so that a script's user sees them too.
func Finish(h *host.Host, format Format, a *Answer) error {
	render.Caveats(h.Err, a.Response, a.Warnings)
	if err := a.print(h.Out, format); err != nil {
		return err
	}
	judged, hasVerdict := a.Response.(render.Judged)
	if !hasVerdict {
		return nil
	}
	if format == Table || format == Wide {
		render.Unjudged(h.Out, judged)
	} else {
		render.Unjudged(h.Err, judged)
	}
	switch judged.GetVerdict() {
	case berthv1.Verdict_VERDICT_YES:
		return nil
	case berthv1.Verdict_VERDICT_NO:
		return No
	case berthv1.Verdict_VERDICT_UNKNOWN:
		if a.Strict {
			return Unknown
		}
		return nil
	}
	return errors.New("the server has sent no verdict: it is older than this command, so upgrade it")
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
