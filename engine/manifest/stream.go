package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berthproject/berth/engine/internal/documents"
	"github.com/berthproject/berth/engine/internal/limit"
)

// windowBytes is how much of a stream is held at once. It is more than an object may have, so a
// document that does not end within it can only be a list.
var windowBytes = limit.ObjectBytes + 1<<10

// eachWindow cuts a source into pieces, a window at a time, and shows each window's to use. They
// are good until it returns.
//
// What ends within a window is cut off as a text of its own. If that is some items of a list, the
// list's head stays in front of the rest. So every text is cut as a whole file would be.
func eachWindow(source *Source, use func([]piece) error) (empty bool, err error) {
	if source.Rest == nil {
		text, err := toUTF8(source.Data)
		if err != nil {
			return false, err
		}
		return len(bytes.TrimSpace(text)) == 0, cutFor(use, text, 1, source.Stop)
	}
	from, line, w := inUTF8(io.MultiReader(bytes.NewReader(source.Data), source.Rest)), 1, window{}
	text := new(bytes.Buffer)
	anew := func(pieces []piece) []piece { // a marker that is carried over ends no document
		if w.rest != nil && len(pieces) > 0 && len(pieces[0].data) == 0 {
			return pieces[1:]
		}
		return pieces
	}
	for peeling := true; peeling; {
		if _, err := io.CopyN(text, from, int64(windowBytes-text.Len())); err == io.EOF { //nolint:errorlint // a broken stream may wrap EOF
			break
		} else if err != nil {
			return false, err
		}
		next, found := peel(text.Bytes())
		var pieces []piece
		if found {
			if pieces, err = cut(next.closed(), line, source.Stop); err != nil {
				return false, err
			}
		}
		if peeling = found && next.decidable(pieces); peeling {
			if err := use(anew(pieces)); err != nil {
				return false, err
			}
			w = next
			line += bytes.Count(w.done, newline) - bytes.Count(w.head, newline)
			w.head, w.done = slices.Clone(w.head), nil
			rest := slices.Clone(w.rest)
			text.Reset()
			text.Write(w.head)
			text.Write(rest)
		}
	}
	if _, err := text.ReadFrom(from); err != nil {
		return false, err
	}
	return w.rest == nil && len(bytes.TrimSpace(text.Bytes())) == 0, cutFor(func(pieces []piece) error {
		if pieces = anew(pieces); len(w.head) > 0 && len(pieces) > 0 && !pieces[0].yaml && bytes.HasPrefix(pieces[0].data, bytes.TrimSpace(w.head)) {
			return limit.CheckSize(windowBytes, limit.ObjectBytes, "the "+pieces[0].header.Kind) // it was no list after all
		}
		return use(pieces)
	}, text.Bytes(), line, source.Stop)
}

func cutFor(use func([]piece) error, text []byte, line int, stop func() error) error {
	pieces, err := cut(text, line, stop)
	if err != nil {
		return err
	}
	return use(pieces)
}

// inUTF8 is toUTF8 for a stream.
func inUTF8(from io.Reader) io.Reader {
	first := make([]byte, 1)
	n, err := io.ReadFull(from, first)
	if err != nil {
		return failing{err}
	}
	if from = io.MultiReader(bytes.NewReader(first[:n]), from); first[0] < utf8.RuneSelf {
		return from
	}
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop))
}

type failing struct{ error }

func (f failing) Read([]byte) (int, error) { return 0, f.error }

// window is the start of a text, divided where something ends.
type window struct {
	done, rest []byte
	// head is the start of the list that is open there, if one is. done is a whole text with tail
	// in place of what follows its last item, which is so many bytes.
	head     []byte
	tail     string
	trailing int
	// nameless says that the list has yet to give its kind or apiVersion, from which items may take theirs.
	nameless bool
}

func (w window) closed() []byte {
	if w.tail == "" {
		return w.done
	}
	return slices.Concat(w.done[:len(w.done)-w.trailing], []byte(w.tail))
}

var itemKind = regexp.MustCompile(`(?m)^[- ] kind:`)

// decidable reports whether a window's pieces mean the same whatever follows.
func (w window) decidable(pieces []piece) bool {
	return !slices.ContainsFunc(pieces, func(p piece) bool {
		if p.yaml { // it is whole if its items may share anchors
			return len(w.head) > 0 && len(p.data) > 0 && (!p.header.isList() || w.nameless && !itemKind.Match(p.data))
		}
		return w.nameless && p.header.lacking()
	})
}

// peel finds where to divide a text that goes on.
func peel(text []byte) (w window, found bool) {
	if bytes.Contains(text, []byte(logsStart)) { // anything may lie in those
		return w, false
	}
	lines, start := text[:bytes.LastIndexByte(text, '\n')+1], 0
	for document := range documents.All(lines) {
		start = len(lines) - len(document)
	}
	switch marker := bytes.LastIndexByte(lines[:max(start-1, 0)], '\n') + 1; {
	case marker > 0:
		return window{done: text[:marker], rest: text[marker:]}, true
	case jsonStart.Match(text[start:]):
		return peelJSON(text, start)
	}
	return peelYAML(text, len(lines))
}

var itemsLine, kindLine, versionLine = regexp.MustCompile(`(?m)^items: *\r?\n`), regexp.MustCompile(`(?m)^kind:`), regexp.MustCompile(`(?m)^apiVersion:`)

func peelYAML(text []byte, end int) (w window, found bool) {
	head, last := itemsLine.FindIndex(text), bytes.LastIndex(text[:end], []byte("\n- "))+1
	if head == nil || last <= head[1] {
		return w, false
	}
	w = window{done: text[:last], rest: text[last:], head: text[:head[1]], nameless: !versionLine.Match(text[:head[1]])}
	if !kindLine.Match(w.head) {
		w.tail, w.nameless = "kind: List\n", true
	}
	return w, true
}

var errCutOff = errors.New("the window ends")

func peelJSON(text []byte, start int) (w window, found bool) {
	d := newScanner(text[start:])
	offset := func() int { return start + int(d.InputOffset()) }
	var head, end int // of the open list's head, and of the last value or item that another follows
	var list header
	items := func() error {
		_, err := d.ReadToken()
		for head = offset(); err == nil && d.PeekKind() != ']'; {
			before := offset()
			if err = skip(d); err == nil && before > head {
				end = before
			}
		}
		if err != nil {
			return errCutOff
		}
		_, err = d.ReadToken()
		return err
	}
	var err error
	tail := "]"
	if d.PeekKind() == '[' {
		err = items()
	} else {
		tail, err = "]}", eachField(d, func(key string) error {
			if key == "items" && d.PeekKind() == '[' {
				return items()
			}
			return list.readField(d, key)
		})
	}
	if errors.Is(err, errCutOff) && end > 0 && (list.isList() || list.Kind == "") {
		trailing := bytes.IndexByte(text[end:], ',') + 1
		return window{text[:end+trailing], text[end+trailing:], text[:head], tail, trailing, list.lacking()}, true
	}
	for end = 0; err == nil; err = skip(d) { // values one after another
		if jsonStart.Match(text[offset():]) {
			end = offset()
		}
	}
	return window{done: text[:end], rest: text[end:]}, end > 0
}
