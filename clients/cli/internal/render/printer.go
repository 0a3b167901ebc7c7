// Package render turns responses into text. It reads no flag and makes no call.
package render

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// StdinName is what a manifest from standard input is called.
const StdinName = "standard input"

// Printer writes for people. Strings among its arguments may come from anyone's
// manifest, so it shows their control characters and never sends them.
type Printer struct {
	// Wide shows everything, where the default is about a screen.
	Wide bool
	// HideReports leaves out what was found in reading files, which quotes them.
	HideReports bool

	w        io.Writer
	terminal bool
	colour   bool
	failure  error
	// columns is the width of the terminal, or zero if there is none.
	columns int
	// skipped counts the objects that were passed over, until that is said.
	skipped map[string]int32
}

// NewPrinter returns a Printer that uses colour if w is a terminal that wants it.
func NewPrinter(w io.Writer) *Printer {
	file, isFile := w.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd()))
	p := &Printer{w: w, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	if p.columns, _ = strconv.Atoi(os.Getenv("COLUMNS")); p.columns <= 0 && terminal {
		p.columns, _, _ = term.GetSize(int(file.Fd())) // zero will do
	}
	return p
}

// IsTerminal reports whether it writes to a terminal.
func (p *Printer) IsTerminal() bool { return p.terminal }

// Err returns the error of the first write that failed.
func (p *Printer) Err() error { return p.failure }

// styled is text that is safe to send as it is.
type styled string

type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

func plain(text string) styled {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return styled(b.String())
}

func (p *Printer) paint(s style, text string) styled {
	if !p.colour || text == "" {
		return plain(text)
	}
	return "\x1b[" + styled(s) + "m" + plain(text) + "\x1b[0m"
}

func (p *Printer) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = plain(text)
		}
	}
	p.write(fmt.Appendf(nil, format, args...))
}

func (p *Printer) write(data []byte) {
	if _, err := p.w.Write(data); err != nil && p.failure == nil {
		p.failure = err
	}
}

func (p *Printer) heading(text string) { p.printf("\n%s\n", p.paint(bold, text)) }

// Error prints why there is no answer.
func Error(p *Printer, message string) {
	printSkipped(p, false)
	label := p.paint(red, "berth:") + " "
	for line := range strings.Lines(message) {
		p.printf("%s%s\n", label, strings.TrimSuffix(line, "\n"))
		label = "  "
	}
}
