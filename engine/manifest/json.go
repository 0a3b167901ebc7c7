package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	kjson "sigs.k8s.io/json"

	"github.com/berthproject/berth/engine/internal/limit"
)

// header is what says how to decode an object.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func (h header) isList() bool { return strings.HasSuffix(h.Kind, "List") }

func (h header) lacking() bool { return h.Kind == "" || h.APIVersion == "" }

// within completes an item's header from its list's: the API server leaves the
// kind out of the items of a typed list.
func (h header) within(list header) header {
	if h.Kind != "" || !list.isList() {
		return h
	}
	return header{cmp.Or(h.APIVersion, list.APIVersion), strings.TrimSuffix(list.Kind, "List")}
}

// cutJSON finds the objects in a run of JSON values: objects, lists and arrays.
// The pieces are slices of data, which begins on the given line.
func cutJSON(data []byte, line int, list header, stop func() error) ([]piece, error) {
	c := jsonCutter{stop: stop, data: data, line: line, decoder: newScanner(data)}
	var pieces []piece
	for start := c.next(); start < len(data); start = c.next() {
		found, err := c.value(start, list)
		if errors.Is(err, limit.ErrExceeded) || c.stopped != nil {
			return nil, err
		} else if err != nil {
			return nil, locateSyntaxError(data, start, line, err)
		}
		pieces = append(pieces, found...)
		if len(pieces) > limit.Objects {
			return nil, errTooManyObjects
		}
	}
	return pieces, nil
}

// newScanner returns a decoder that reads in place, and allows what Kubernetes' does.
func newScanner(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(slices.Clip(data)), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// eachField calls read for each field of the object that comes next, which must read its value.
func eachField(d *jsontext.Decoder, read func(key string) error) error {
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var key jsontext.Token
		if key, err = d.ReadToken(); err == nil {
			err = read(key.String())
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// skip is quicker than the decoder's SkipValue, which goes token by token.
func skip(d *jsontext.Decoder) error {
	_, err := d.ReadValue()
	return err
}

// readField reads a value, and keeps it if it is one of a header's.
func (h *header) readField(d *jsontext.Decoder, key string) error {
	value, err := d.ReadValue()
	field := &h.Kind
	switch {
	case err != nil, key != "kind" && key != "apiVersion":
		return err
	case key == "apiVersion":
		field = &h.APIVersion
	}
	if text, err := jsontext.AppendUnquote(make([]byte, 0, 64), value); err == nil {
		*field = string(text)
		return nil
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(value, field)
}

type jsonCutter struct {
	data    []byte
	decoder *jsontext.Decoder
	line    int // of the byte at counted
	counted int

	stop    func() error // may be nil
	values  int
	stopped error
}

// stops counts a value, and now and then asks whether to go on.
func (c *jsonCutter) stops() bool {
	const every = 256
	c.values++
	if c.stop != nil && c.values%every == 0 {
		c.stopped = c.stop()
	}
	return c.stopped != nil
}

// next returns the offset of the value that the decoder reads next.
func (c *jsonCutter) next() int {
	return len(c.data) - len(bytes.TrimLeft(c.data[c.decoder.InputOffset():], " \t\r\n,:"))
}

func (c *jsonCutter) lineAt(offset int) int {
	c.line += bytes.Count(c.data[c.counted:offset], newline)
	c.counted = offset
	return c.line
}

func (c *jsonCutter) value(start int, list header) ([]piece, error) {
	if c.stops() {
		return nil, c.stopped
	}
	if c.data[start] == '[' {
		return c.items(list)
	}
	whole := piece{line: c.lineAt(start)}
	if c.data[start] != '{' {
		if token, err := c.decoder.ReadToken(); err != nil || token.Kind() == 'n' {
			return nil, err
		}
		return nil, errors.New("this is not a Kubernetes object: it has no fields")
	}
	var items []piece
	var hasItems, strayItems bool
	err := eachField(c.decoder, func(key string) (err error) {
		hasItems = hasItems || key == "items"
		switch next := c.decoder.PeekKind(); {
		case key == "kind" && whole.header.Kind != "":
			return errors.New(`"kind" is given twice`)
		case key == "items" && next == '[':
			items, err = c.items(header{})
			return err
		case key == "items":
			strayItems = next != 'n'
		}
		return whole.header.readField(c.decoder, key)
	})
	if err != nil {
		return nil, err
	}
	// A custom resource's kind may end in "List" too, but it has no items.
	if isList := hasItems && (whole.header.isList() || whole.header.Kind == ""); !isList {
		whole.data, whole.header = c.data[start:c.decoder.InputOffset()], whole.header.within(list)
		return []piece{whole}, nil
	}
	if strayItems {
		return nil, errors.New(`"items" must be a list`)
	}
	for i := range items { // only now: "kind" may follow "items"
		items[i].header = items[i].header.within(whole.header)
	}
	return items, nil
}

func (c *jsonCutter) items(list header) ([]piece, error) {
	if _, err := c.decoder.ReadToken(); err != nil {
		return nil, err
	}
	var items []piece
	for c.decoder.PeekKind() != ']' {
		if len(items) > limit.Objects {
			return nil, errTooManyObjects
		}
		if c.stops() {
			return nil, c.stopped
		}
		start := c.next()
		h, err := c.item()
		if err != nil {
			return nil, err
		}
		if c.data[start] != 'n' {
			items = append(items, piece{data: c.data[start:c.decoder.InputOffset()], line: c.lineAt(start), header: h.within(list)})
		}
	}
	_, err := c.decoder.ReadToken()
	return items, err
}

// item reads one. If it is no object, or its header is not text, it has none: it is refused later,
// unless these are a custom resource's own "items".
func (c *jsonCutter) item() (h header, err error) {
	if c.decoder.PeekKind() != '{' {
		return h, skip(c.decoder)
	}
	misfit := false
	err = eachField(c.decoder, func(key string) error {
		err := h.readField(c.decoder, key)
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			misfit, err = true, nil
		}
		return err
	})
	if misfit {
		h = header{}
	}
	return h, err
}

// ignored takes any JSON value without building it.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// locateSyntaxError adds a line to an error in the value at start. It scans the
// value again, for the messages that Kubernetes' users know.
func locateSyntaxError(data []byte, start, line int, err error) error {
	var syntax *json.SyntaxError
	if again := json.NewDecoder(bytes.NewReader(data[start:])).Decode(&ignored{}); errors.As(again, &syntax) {
		start, err = start+int(syntax.Offset)-1, fmt.Errorf("not valid JSON: %w", limit.OfParser(again))
	} else if again != nil {
		start, err = len(data)-1, errors.New("the JSON ends early: is the file cut short?")
	}
	if line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", line+bytes.Count(data[:start], newline), err)
}
