package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync/atomic"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/engine/internal/limit"
)

var anchor = regexp.MustCompile(`[\s\[{,]&[\w-]`)

func hasAnchor(document []byte) bool {
	return bytes.IndexByte(document, '&') >= 0 && anchor.Match(document)
}

// cutYAML divides a list in kubectl's layout into its items, since converting
// 10,000 real pods whole takes 960 MB and one core. Any other document, and a
// list whose items may share anchors, stays in one piece.
func cutYAML(document []byte, line int) []piece {
	whole := []piece{{data: document, line: line, yaml: true}}
	var (
		items   []piece
		outside []byte
		inItems bool
		offset  int
	)
	if !bytes.Contains(document, []byte("items:")) {
		return whole
	}
	for text := range bytes.Lines(document) {
		switch {
		case len(items) > limit.Objects:
			return items // for cut to refuse
		case inItems && bytes.HasPrefix(text, []byte("- ")):
			items = append(items, piece{data: document[offset : offset+len(text)], line: line, yaml: true})
		case inItems && len(items) > 0 && bytes.ContainsAny(text[:1], " #\r\n"):
			last := &items[len(items)-1]
			last.data = last.data[:len(last.data)+len(text)]
		default:
			inItems = string(bytes.TrimRight(text, " \r\n")) == "items:"
			outside = append(outside, text...)
		}
		offset, line = offset+len(text), line+1
	}
	var list struct {
		header
		Items    any `json:"items"`
		Metadata any `json:"metadata"`
	}
	if len(items) == 0 || hasAnchor(document) || len(outside) > limit.ObjectBytes ||
		yaml.UnmarshalStrict(outside, &list) != nil || !list.isList() || list.Items != nil {
		return whole
	}
	for i := range items {
		items[i].header = list.header
	}
	return items
}

// yamlToJSON converts as kubectl does, so that `1.20` stays a number and is
// refused as a label value, not silently read as "1.2".
func yamlToJSON(p piece, aliased *atomic.Int64, found *findings) ([]byte, error) {
	padded := func() []byte { return slices.Concat(bytes.Repeat(newline, p.line-1), p.data) } // for the file's line numbers
	if err := limit.CheckYAML(p.data, aliased); errors.Is(err, limit.ErrExceeded) {
		return nil, err
	} else if err != nil {
		return nil, cmp.Or(limit.CheckYAML(padded(), aliased), err)
	}
	data, err := yaml.YAMLToJSONStrict(p.data)
	if err == nil {
		return data, checkEnd(p.data)
	}
	// The strict converter also refuses valid `<<` overrides and harmless
	// repeats, so take a closer look.
	if data, err = yaml.YAMLToJSON(p.data); err != nil {
		_, err = yaml.YAMLToJSON(padded())
		return nil, limit.OfParser(err)
	}
	var tree yamlv3.Node
	if err := yamlv3.Unmarshal(p.data, &tree); err != nil {
		return nil, err
	}
	return data, cmp.Or(checkRepeats(&tree, p.line-1, found), checkEnd(p.data))
}

// atMargin matches a document that starts with a key or an item in the first
// column. Nothing but a marker can end one of those.
var atMargin = regexp.MustCompile(`\A([ \t]*(#[^\r\n]*)?\r?\n)*([A-Za-z]|- )`)

// checkEnd refuses text after a document's first value, which the converter
// drops without a word.
func checkEnd(document []byte) error {
	if atMargin.Match(document) && !bytes.Contains(document, []byte("\r---")) {
		return nil // not worth parsing twice
	}
	decoder := yamlv3.NewDecoder(bytes.NewReader(document))
	if decoder.Decode(new(yamlv3.Node)) == nil && !errors.Is(decoder.Decode(new(yamlv3.Node)), io.EOF) {
		return errors.New("there is more text after the object: check the indentation, and that `---` is on a line of its own, ending in LF or CRLF, between objects")
	}
	return nil
}

// checkRepeats looks for keys that a mapping has twice. Charts often repeat a
// label, and the last one wins. A repeat among an object's own top-level keys
// is two objects run together, of which one would be lost.
func checkRepeats(node *yamlv3.Node, linesBefore int, found *findings) error {
	if node.Kind == yamlv3.MappingNode {
		seen := map[string]bool{}
		var repeats []*yamlv3.Node
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			if seen[key.Value] && key.Value != "<<" {
				repeats = append(repeats, key)
			}
			seen[key.Value] = true
		}
		for _, key := range repeats {
			if seen["kind"] && (seen["metadata"] || seen["items"]) {
				return fmt.Errorf("line %d: %q is given twice: is a `---` missing between two objects?", linesBefore+key.Line, key.Value)
			}
			found.warn("line %d: %q is given twice; the last one counts", linesBefore+key.Line, key.Value)
		}
	}
	for _, child := range node.Content {
		if err := checkRepeats(child, linesBefore, found); err != nil {
			return err
		}
	}
	return nil
}
