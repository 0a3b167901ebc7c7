package render

import (
	"strings"
	"testing"
)

func TestATableFitsItsColumnsAndKeepsItsColours(t *testing.T) {
	var out strings.Builder
	p := &Printer{w: &out, colour: true, columns: 26}
	p.table(nil, [][]styled{{"a\nb", p.paint(red, "no node has example.com/product=élan-9000") + " so"}, {"ccc", "d"}})
	want := "a    \x1b[31mno node has\x1b[0m\n" +
		"b    \x1b[31mexample.com/product=\x1b[0m\n" +
		"     \x1b[31mélan-9000\x1b[0m so\n" +
		"ccc  d\n"
	if out.String() != want {
		t.Errorf("got\n%q, want\n%q", out.String(), want)
	}
}
