package operators

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Value is some alternatives, of which the first that is set counts: "spec.replicas|1".
// One that begins with spec, metadata, status, item or ref is a path. "key" is the
// item's key, and anything else stands for itself.
type Value string

// Product is Values to multiply, any of which may be less one: "spec.groups * spec.size - 1".
type Product string

// Condition is "VALUE", for one that is set and not false; "VALUE=TEXT"; or either after
// "not". The empty one holds.
type Condition string

// Path leads into a JSON tree. A step into a list is a number, or "any" for the first
// item that has the rest.
type Path []string

// Scope is what Values are read from.
type Scope struct {
	Object, Ref map[string]any

	item   any
	key    string
	itemAt Path // nil if it is not in the Object
}

// Found is a Value that has been read.
type Found struct {
	Value any // nil if none of its alternatives is set
	// At is where the Object has it or would have it, or nil.
	At Path
}

var (
	pathStart = regexp.MustCompile(`^(spec|metadata|status|item|ref)($|[.\[|])`)
	step      = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`) // a key with dots is in brackets
)

func isPath(text string) bool { return pathStart.MatchString(text) }

func parsePath(text string) (path Path) {
	for _, match := range step.FindAllStringSubmatch(text, -1) {
		path = append(path, match[1]+match[2])
	}
	return path
}

// Find reads a value.
func (s Scope) Find(v Value) (found Found) {
	for alternative := range strings.SplitSeq(string(v), "|") {
		value, at := s.read(strings.TrimSpace(alternative))
		if found.At == nil || value != nil && isPath(alternative) {
			found.At = at
		}
		if value != nil && value != "" {
			found.Value = value
			break
		}
	}
	return found
}

func (s Scope) read(text string) (value any, at Path) {
	if text == "key" {
		return s.key, nil
	}
	if !isPath(text) {
		return text, nil
	}
	switch path := parsePath(text); {
	case path[0] == "ref":
		return path[1:].Get(s.Ref), nil
	case path[0] != "item":
		return path.Get(s.Object), path
	case s.itemAt == nil:
		return path[1:].Get(s.item), nil
	default:
		return path[1:].Get(s.item), slices.Concat(s.itemAt, path[1:])
	}
}

// Text reads a value as text, which is empty if it is not set.
func (s Scope) Text(v Value) string {
	if value := s.Find(v).Value; value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// Count works a product out. A factor that is not set counts as 0.
func (s Scope) Count(p Product) (int, error) {
	count := int64(1)
	for factor := range strings.SplitSeq(string(p), "*") {
		value, lessOne := strings.CutSuffix(strings.TrimSpace(factor), " - 1")
		text := s.Text(Value(value))
		n, err := strconv.ParseInt(text, 10, 32)
		if text != "" && (err != nil || n < 0) {
			return 0, fmt.Errorf("%s: %.60q is not a number of pods", s.Find(Value(value)).At, text)
		}
		if lessOne {
			n = max(n-1, 0)
		}
		count = min(count*n, math.MaxInt32)
	}
	return int(count), nil
}

// Holds tests a condition.
func (s Scope) Holds(c Condition) bool {
	test, negated := strings.CutPrefix(string(c), "not ")
	value, wanted, compares := strings.Cut(test, "=")
	switch text := s.Text(Value(value)); {
	case c == "":
		return true
	case compares:
		return text == wanted != negated
	default:
		return (text != "" && text != "false") != negated
	}
}

// Any reports whether one of some conditions holds.
func (s Scope) Any(conditions []Condition) bool { return slices.ContainsFunc(conditions, s.Holds) }

// Each returns a scope for each item of a list or a mapping or, given none, this one.
func (s Scope) Each(v Value) (scopes []Scope) {
	if v == "" {
		return []Scope{s}
	}
	found := s.Find(v)
	add := func(key string, item any) {
		s.key, s.item, s.itemAt = key, item, nil
		if found.At != nil {
			s.itemAt = append(slices.Clip(found.At), key)
		}
		scopes = append(scopes, s)
	}
	switch items := found.Value.(type) {
	case []any:
		for i, item := range items {
			add(strconv.Itoa(i), item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(items)) {
			add(key, items[key])
		}
	}
	return scopes
}

// Get returns what a tree has at the path, or nil.
func (p Path) Get(tree any) any {
	for n, step := range p {
		switch parent := tree.(type) {
		case map[string]any:
			tree = parent[step]
		case []any:
			i, err := strconv.Atoi(step)
			if step == "any" {
				i, err = slices.IndexFunc(parent, func(item any) bool { return p[n+1:].Get(item) != nil }), nil
			}
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			tree = parent[i]
		default:
			return nil
		}
	}
	return tree
}

// Set puts a value in a tree, with the mappings that lead to it. Nil deletes.
func (p Path) Set(tree map[string]any, value any) {
	if len(p) == 0 {
		return
	}
	above, last := p[:len(p)-1], p[len(p)-1]
	switch parent := above.Get(tree).(type) {
	case map[string]any:
		parent[last] = value
		if value == nil {
			delete(parent, last)
		}
	case []any:
		if i, err := strconv.Atoi(last); err == nil && i >= 0 && i < len(parent) {
			parent[i] = value
		}
	default:
		if value != nil {
			above.Set(tree, map[string]any{last: value})
		}
	}
}

// String writes the path as the API server's messages do.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		if _, err := strconv.Atoi(step); err == nil || strings.Contains(step, ".") {
			text.WriteString("[" + step + "]")
		} else {
			text.WriteString("." + step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// StatusPaths returns the parts of a status that a row reads.
func (r *Row) StatusPaths() (paths []Path) {
	for _, c := range slices.Concat(r.Suspended, r.Finished) {
		if value, _, _ := strings.Cut(strings.TrimPrefix(string(c), "not "), "="); strings.HasPrefix(value, "status.") {
			paths = append(paths, parsePath(value))
		}
	}
	for _, field := range r.Status {
		paths = append(paths, Path{"status", field})
	}
	return paths
}
