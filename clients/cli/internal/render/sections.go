package render

// maxRows is about a screen.
const maxRows = 20

// printRows prints a table, cut to a screen unless the output is wide.
func printRows(p *Printer, header []string, rows [][]styled, wideLists string) {
	if p.Wide || len(rows) <= maxRows {
		p.table(header, rows)
		return
	}
	p.table(header, rows[:maxRows])
	p.printf("and %s; -o wide lists %s\n", count(len(rows)-maxRows, "more row"), wideLists)
}

// section prints a row for each item under a heading, or nothing if there are none.
func section[T any](p *Printer, title string, header []string, items []T, row func(T) []styled) {
	if len(items) == 0 {
		return
	}
	rows := make([][]styled, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	p.heading(title)
	printRows(p, header, rows, "all")
}

func printNames(p *Printer, title string, names []string) {
	section(p, title, nil, names, func(name string) []styled { return []styled{plain(name)} })
}

func printNotes(p *Printer, a interface{ GetNotes() []string }) {
	for _, note := range a.GetNotes() {
		p.printf("%s\n", p.paint(dim, note))
	}
}

func printRemarks(p *Printer, texts ...string) {
	for i, text := range texts {
		if i == 0 {
			p.printf("\n")
		}
		p.printf("%s\n", p.paint(dim, text))
	}
}

// asNotes makes sentences of the API's remarks. They get a label and no capital,
// since many begin with a name.
func asNotes(remarks []string) (notes []string) {
	for _, remark := range remarks {
		notes = append(notes, "Note: "+remark+".")
	}
	return notes
}
