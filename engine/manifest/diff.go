package manifest

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	k8sjson "sigs.k8s.io/json"
)

// Difference is a field whose value differs between two versions of an object.
type Difference struct {
	// Path is written as in "spec.containers[app].resources.requests[cpu]". An item
	// that only one version has is given under its list's path.
	Path string
	// Before and After are JSON, or empty where there is no value.
	Before, After string
}

// Diff compares two versions of an object, both of which must exist.
func Diff(before, after Record) ([]Difference, error) {
	var trees [2]any
	for i, record := range [...]Record{before, after} {
		data, err := record.JSON()
		if err != nil {
			return nil, err
		}
		if err := k8sjson.UnmarshalCaseSensitivePreserveInts(data, &trees[i]); err != nil {
			return nil, err
		}
	}
	var d differ
	d.values("", trees[0], trees[1])
	return d, nil
}

type differ []Difference

// values goes into maps and lists even if one side lacks them, so that an object's
// first label reads like its second.
func (d *differ) values(path string, before, after any) {
	if reflect.DeepEqual(before, after) {
		return
	}
	if a, b, ok := both[map[string]any](before, after); ok {
		d.fields(path, a, b, chosenKeys.MatchString(path))
	} else if a, b, ok := both[[]any](before, after); ok {
		d.lists(path, a, b)
	} else {
		d.add(path, before, after)
	}
}

// both returns two values as a T, unless one is something else or both are empty.
func both[T map[string]any | []any](before, after any) (a, b T, ok bool) {
	a, isA := before.(T)
	b, isB := after.(T)
	return a, b, (isA || before == nil) && (isB || after == nil) && len(a)+len(b) > 0
}

// chosenKeys matches the paths of maps whose keys are not field names.
var chosenKeys = regexp.MustCompile(`\.(labels|annotations|matchLabels|nodeSelector|requests|limits|allocatable|capacity|hard|used|overhead|parameters)$`)

func (d *differ) fields(path string, before, after map[string]any, chosen bool) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		inner := strings.TrimPrefix(path+"."+key, ".")
		if chosen || strings.ContainsAny(key, "./") {
			inner = path + "[" + key + "]"
		}
		d.values(inner, before[key], after[key])
	}
}

// lists pairs items that are equal, then those that share a name, key or type, and
// then those that share a place.
func (d *differ) lists(path string, before, after []any) {
	found, left, added := len(*d), slices.Clone(before), slices.Clone(after)
	pair := func(match func(i, j int) bool) {
		for i := range left {
			for j := range added {
				if left[i] != nil && added[j] != nil && match(i, j) {
					label := identity(after[j])
					if label == "" {
						label = strconv.Itoa(j)
					}
					d.values(path+"["+label+"]", before[i], after[j])
					left[i], added[j] = nil, nil
				}
			}
		}
	}
	pair(func(i, j int) bool { return reflect.DeepEqual(before[i], after[j]) })
	pair(func(i, j int) bool { return identity(before[i]) != "" && identity(before[i]) == identity(after[j]) })
	pair(func(i, j int) bool {
		return i == j && len(before) == len(after) && identity(before[i])+identity(after[j]) == ""
	})
	for _, item := range left {
		d.add(path, item, nil)
	}
	for _, item := range added {
		d.add(path, nil, item)
	}
	if len(*d) == found { // only the order has changed
		d.add(path, before, after)
	}
}

func identity(item any) string {
	fields, _ := item.(map[string]any)
	for _, field := range [...]string{"name", "key", "type"} {
		if text, ok := fields[field].(string); ok {
			return text
		}
	}
	return ""
}

func (d *differ) add(path string, before, after any) {
	if before != nil || after != nil {
		*d = append(*d, Difference{path, asJSON(before), asJSON(after)})
	}
}

func asJSON(value any) string {
	if value == nil {
		return ""
	}
	data, _ := json.Marshal(value) // it was decoded from JSON
	return string(data)
}
