package render

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// pageColumns is the width of what must be wrapped even without a terminal.
	pageColumns = 120
	// narrowest is the least to which a column is squeezed.
	narrowest = 16
	gutter    = 2
	reset     = "\x1b[0m"
)

var escapes = regexp.MustCompile("\x1b\\[\\d+m")

func width(text styled) int {
	return utf8.RuneCountInString(escapes.ReplaceAllString(string(text), ""))
}

// page returns the width to wrap to.
func (p *Printer) page() int {
	if p.columns > 0 {
		return p.columns
	}
	return pageColumns
}

// table prints rows in columns that fit the terminal. For a pipe each row stays one line.
func (p *Printer) table(header []string, rows [][]styled) { p.tableWithin(p.columns, header, rows) }

// tableWithin wraps the widest columns until the table fits, unless columns is zero. A cell
// may have several lines. text/tabwriter does not wrap, and would count colours as width.
func (p *Printer) tableWithin(columns int, header []string, rows [][]styled) {
	if header != nil {
		titles := make([]styled, len(header))
		for i, title := range header {
			titles[i] = p.paint(dim, title)
		}
		rows = append([][]styled{titles}, rows...)
	}
	var widths []int
	for _, row := range rows {
		widths = append(widths, make([]int, max(len(row)-len(widths), 0))...)
		for i, cell := range row {
			for line := range strings.SplitSeq(string(cell), "\n") {
				widths[i] = max(widths[i], width(styled(line)))
			}
		}
	}
	excess := -gutter - columns
	for _, w := range widths {
		excess += w + gutter
	}
	for ; columns > 0 && excess > 0 && slices.Max(widths) > narrowest; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for _, row := range rows {
		cells, height := make([][]styled, len(row)), 1
		for i, cell := range row {
			cells[i] = wrap(cell, widths[i])
			height = max(height, len(cells[i]))
		}
		for y := range height {
			var line strings.Builder
			for i, cell := range cells {
				text := styled("")
				if y < len(cell) {
					text = cell[y]
				}
				line.WriteString(string(text) + strings.Repeat(" ", widths[i]-width(text)+gutter))
			}
			p.printf("%s\n", styled(strings.TrimRight(line.String(), " ")))
		}
	}
}

// wrap breaks a text into lines of at most some width, each with its colour closed.
func wrap(text styled, columns int) (lines []styled) {
	for paragraph := range strings.SplitSeq(string(text), "\n") {
		for width(styled(paragraph)) > columns {
			end := breakOf(paragraph, columns)
			line, rest := strings.TrimRight(paragraph[:end], " "), strings.TrimLeft(paragraph[end:], " ")
			if codes := escapes.FindAllString(line, -1); codes != nil && codes[len(codes)-1] != reset {
				line, rest = line+reset, codes[len(codes)-1]+rest
			}
			lines, paragraph = append(lines, styled(line)), rest
		}
		lines = append(lines, styled(paragraph))
	}
	return lines
}

// breakOf returns where to end a line that is too wide: at a space, or else after punctuation, or else where it is full.
func breakOf(line string, columns int) int {
	space, mark, shown, inEscape := 0, 0, 0, false
	for i, r := range line {
		if inEscape || r == '\x1b' {
			inEscape = r != 'm'
			continue
		}
		if r == ' ' && shown > 0 {
			space = i
		}
		if shown++; shown > max(columns, 1) {
			return cmp.Or(space, mark, i)
		}
		if strings.ContainsRune("/=:,-", r) {
			mark = i + 1
		}
	}
	return len(line)
}
