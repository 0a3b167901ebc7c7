package limit

import (
	"bytes"
	"regexp"
	"strings"
	"sync/atomic"

	yamlv3 "go.yaml.in/yaml/v3"
)

// anchor matches every anchor that an alias can follow, and some other text.
var anchor = regexp.MustCompile(`[^\w&]&[\w-]`)

// CheckYAML refuses a document that would be too costly to convert, or whose
// aliases cannot be measured for its bad syntax. It adds to aliased, which a
// request's documents share.
func CheckYAML(document []byte, aliased *atomic.Int64) error {
	if len(document) > DocumentBytes {
		return Errorf("the YAML document is over the limit of %d MiB: divide it with `---`, or give JSON", DocumentBytes>>20)
	}
	if len(document) > DocumentValues && countValues(document) > DocumentValues {
		return Errorf("the YAML document is over the limit of %d lines and values: divide it with `---`, or give JSON", DocumentValues)
	}
	if bytes.IndexByte(document, '*') < 0 || bytes.IndexByte(document, '&') < 0 || !anchor.Match(document) {
		return nil
	}
	var tree yamlv3.Node
	if err := yamlv3.Unmarshal(document, &tree); err != nil {
		return OfParser(err)
	}
	e := expansion{sizes: map[*yamlv3.Node]int{}}
	e.measure(&tree)
	return CheckSize(int(aliased.Add(int64(max(e.added-len(document), 0)))), AliasBytes, "what YAML aliases add")
}

// countValues errs on the high side, as it does not parse. A key and its value count as one.
func countValues(document []byte) (count int) {
	for _, start := range []string{",", "[", "{", "- ", "? ", "\u0085", "\u2028", "\u2029"} {
		count += bytes.Count(document, []byte(start))
	}
	return count + max(bytes.Count(document, []byte("\n")), bytes.Count(document, []byte("\r")))
}

// expansion adds up what aliases stand for. The converter's own guard counts
// values, and so lets a long string be repeated without end.
type expansion struct {
	sizes map[*yamlv3.Node]int // of anchored values
	added int
}

func (e *expansion) measure(node *yamlv3.Node) int {
	if node.Kind == yamlv3.AliasNode {
		size := min(e.sizes[node.Alias], DocumentBytes+AliasBytes+1) // so that nothing overflows
		e.added += size
		return size
	}
	size := len(node.Value) + len(`"",`)
	for _, child := range node.Content {
		size += e.measure(child)
	}
	if node.Anchor != "" {
		e.sizes[node] = size
	}
	return size
}

// OfParser words the parsers' own refusals, which have no type, as limits.
func OfParser(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "exceeded max depth"):
		return Errorf("the nesting is over the limit of %d levels", Depth)
	case strings.Contains(text, "excessive aliasing"):
		return Errorf("the share of the document that comes from YAML aliases is over the limit: write some of them out")
	}
	return err
}
