// Package documents divides a YAML text into its documents.
package documents

import (
	"bytes"
	"iter"
	"regexp"
)

// All yields each YAML document of a text, with its first line's number.
// apimachinery's splitter is not used: it gives no line numbers, and drops a
// last line whose length is a multiple of 4,096.
func All(text []byte) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		start, startLine, offset, number := 0, 1, 0, 1
		for line := range bytes.Lines(text) {
			if marker := markerLength(line); marker > 0 {
				if !yield(text[start:offset], startLine) {
					return
				}
				start, startLine = offset+marker, number
				if len(bytes.TrimSpace(line[marker:])) == 0 {
					start, startLine = offset+len(line), number+1
				}
			}
			offset, number = offset+len(line), number+1
		}
		yield(text[start:], startLine)
	}
}

var marker = regexp.MustCompile(`\A(\x{FEFF}?(---|\.\.\.)(\s|\z)|%YAML .*)`)

// markerLength returns how much of a line is a boundary between documents.
func markerLength(line []byte) int {
	if len(line) < 3 || line[0] == ' ' || line[1] == ' ' {
		return 0
	}
	return len(bytes.TrimRight(marker.Find(line), "\n"))
}
