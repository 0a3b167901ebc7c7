package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/berthproject/berth/engine/internal/limit"
)

// header is what says how to decode an object.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func (h header) isList() bool { return strings.HasSuffix(h.Kind, "List") }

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
	c := jsonCutter{stop: stop, data: data, line: line, decoder: kjson.NewDecoderCaseSensitivePreserveInts(bytes.NewReader(data))}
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

type jsonCutter struct {
	data    []byte
	decoder kjson.Decoder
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
	if token, err := c.decoder.Token(); err != nil || token == nil {
		return nil, err
	} else if c.data[start] != '{' {
		return nil, errors.New("this is not a Kubernetes object: it has no fields")
	}
	var items []piece
	var strayItems any
	hasItems := false
	for c.decoder.More() {
		key, err := c.decoder.Token()
		if err != nil {
			return nil, err
		}
		hasItems = hasItems || key == "items"
		switch {
		case key == "kind" && whole.header.Kind != "":
			err = errors.New(`"kind" is given twice`)
		case key == "kind":
			err = c.decoder.Decode(&whole.header.Kind)
		case key == "apiVersion":
			err = c.decoder.Decode(&whole.header.APIVersion)
		case key == "items" && bytes.HasPrefix(c.data[c.next():], []byte("[")):
			items, err = c.items(header{})
		case key == "items":
			err = c.decoder.Decode(&strayItems)
		default:
			err = c.decoder.Decode(&ignored{})
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err := c.decoder.Token(); err != nil {
		return nil, err
	}
	// A custom resource's kind may end in "List" too, but it has no items.
	if isList := hasItems && (whole.header.isList() || whole.header.Kind == ""); !isList {
		whole.data, whole.header = c.data[start:c.decoder.InputOffset()], whole.header.within(list)
		return []piece{whole}, nil
	}
	if strayItems != nil {
		return nil, errors.New(`"items" must be a list`)
	}
	for i := range items { // only now: "kind" may follow "items"
		items[i].header = items[i].header.within(whole.header)
	}
	return items, nil
}

func (c *jsonCutter) items(list header) ([]piece, error) {
	if _, err := c.decoder.Token(); err != nil {
		return nil, err
	}
	var items []piece
	for c.decoder.More() {
		if len(items) > limit.Objects {
			return nil, errTooManyObjects
		}
		if c.stops() {
			return nil, c.stopped
		}
		start := c.next()
		var h *header
		err := c.decoder.Decode(&h)
		if _, misfit := errors.AsType[*json.UnmarshalTypeError](err); misfit {
			h = &header{} // refused later, unless these are a custom resource's own "items"
		} else if err != nil {
			return nil, err
		}
		if h != nil {
			items = append(items, piece{data: c.data[start:c.decoder.InputOffset()], line: c.lineAt(start), header: h.within(list)})
		}
	}
	_, err := c.decoder.Token()
	return items, err
}

// ignored takes any JSON value without building it.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// locateSyntaxError adds a line to an error in the value at start. Offsets from
// a decoder that was read token by token are wrong, so it scans the value again.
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
