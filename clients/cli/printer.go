package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// printer writes for people. Strings among its arguments may come from anyone's
// manifest, so it shows their control characters and never sends them.
type printer struct {
	w        io.Writer
	terminal bool
	colour   bool
	failure  error // the first write that failed
}

func newPrinter(w io.Writer) *printer {
	file, isFile := w.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd()))
	return &printer{w: w, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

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

func (p *printer) paint(s style, text string) styled {
	if !p.colour || text == "" {
		return plain(text)
	}
	return "\x1b[" + styled(s) + "m" + plain(text) + "\x1b[0m"
}

func (p *printer) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = plain(text)
		}
	}
	p.write(fmt.Appendf(nil, format, args...))
}

func (p *printer) write(data []byte) {
	if _, err := p.w.Write(data); err != nil && p.failure == nil {
		p.failure = err
	}
}

func (p *printer) heading(text string) { p.printf("\n%s\n", p.paint(bold, text)) }

// lines prints a text of several lines after a label.
func (p *printer) lines(label styled, text string) {
	for line := range strings.Lines(text) {
		p.printf("%s%s\n", label, strings.TrimSuffix(line, "\n"))
		label = "  "
	}
}

var escapes = regexp.MustCompile("\x1b\\[\\d+m")

func width(text styled) int {
	return utf8.RuneCountInString(escapes.ReplaceAllString(string(text), ""))
}

// table prints rows in columns. text/tabwriter would count colours as width.
func (p *printer) table(header []string, rows [][]styled) {
	if header != nil {
		titles := make([]styled, len(header))
		for i, title := range header {
			titles[i] = p.paint(dim, title)
		}
		rows = append([][]styled{titles}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(string(cell) + strings.Repeat(" ", widths[i]-width(cell)+2))
		}
		p.printf("%s\n", styled(strings.TrimRight(line.String(), " ")))
	}
}

// json prints a response. protojson varies its spacing on purpose, so the
// result is indented again.
func (p *printer) json(message proto.Message) error {
	data, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, data, "", "  "); err != nil {
		return err
	}
	p.write(append(escapeControls(indented.Bytes()), '\n'))
	return nil
}

var laxControls = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

// escapeControls escapes the control characters that JSON allows in a string.
func escapeControls(data []byte) []byte {
	if !slices.ContainsFunc(data, func(b byte) bool { return b >= 0x7f }) {
		return data
	}
	return laxControls.ReplaceAllFunc(data, func(control []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(control)[0]) })
}

func (s *session) warn(text string) { s.err.printf("%s %s\n", s.err.paint(yellow, "warning:"), text) }

func (s *session) printReport(report *berthv1.ReadReport) {
	if s.printStaleness(report); s.quiet {
		return
	}
	for _, warning := range report.GetWarnings() {
		s.warn(warning)
	}
	var skipped []string
	for _, kind := range slices.Sorted(maps.Keys(report.GetSkipped())) {
		skipped = append(skipped, fmt.Sprint(report.GetSkipped()[kind], " ", kind))
	}
	if skipped != nil {
		s.err.printf("%s\n", s.err.paint(dim, "skipped, as kinds that Berth does not read: "+strings.Join(skipped, ", ")))
	}
}

// count writes "1 pod" or "2 pods".
func count[N int | int32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func number[N int | int32](n N) styled { return styled(strconv.Itoa(int(n))) }
