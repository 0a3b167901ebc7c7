package mirror

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// ownerOfChange names the actor of a write that left no mark, or returns "". Stamps are in whole
// seconds, and those of the scale subresource have no time at all. But to set a field is to take
// it from every other manager, so whoever owns a value that is new has written it.
func ownerOfChange(before, after manifest.Record, entries []metav1.ManagedFieldsEntry) string {
	if len(entries) == 0 || before.Data == nil || after.Data == nil {
		return ""
	}
	var trees [2]any
	for i, record := range [...]manifest.Record{before, after} {
		if data, err := record.JSON(); err != nil || json.Unmarshal(data, &trees[i]) != nil {
			return ""
		}
	}
	deleting := func(tree any) bool { return part(part(tree, "f:metadata"), "f:deletionTimestamp") != nil }
	if deleting(trees[1]) && !deleting(trees[0]) {
		return disruptor(entries)
	}
	return soleManager(entries, func(i int) bool {
		var fields map[string]any
		return json.Unmarshal(fieldsOf(entries[i]), &fields) == nil && len(fields) > 0 && ownsNewValue(fields, trees[0], trees[1])
	})
}

// ownsNewValue follows a set of fields, in the format FieldsV1, through two versions of a value.
func ownsNewValue(fields map[string]any, before, after any) bool {
	if len(fields) == 0 {
		return gains(before, after)
	}
	for step, below := range fields {
		if below, _ := below.(map[string]any); ownsNewValue(below, part(before, step), part(after, step)) {
			return true
		}
	}
	return false
}

// part returns what one step of FieldsV1 leads to: a field, or a list's item by its keys. Any
// other step leads to nil.
func part(value any, step string) any {
	switch sort, name, _ := strings.Cut(step, ":"); sort {
	case "f":
		fields, _ := value.(map[string]any)
		return fields[name]
	case "k":
		items, _ := value.([]any)
		var keys any
		if json.Unmarshal([]byte(name), &keys) != nil {
			return nil
		}
		if i := slices.IndexFunc(items, func(item any) bool { return !gains(item, keys) }); i >= 0 {
			return items[i]
		}
	}
	return nil
}

// gains reports whether a value has anything that it had not. Anybody may have removed the rest.
func gains(before, after any) bool {
	switch after := after.(type) {
	case nil:
		return false
	case map[string]any:
		had, _ := before.(map[string]any)
		for name, value := range after {
			if gains(had[name], value) {
				return true
			}
		}
		return false
	case []any:
		had, _ := before.([]any)
		return slices.ContainsFunc(after, func(item any) bool {
			return !slices.ContainsFunc(had, func(old any) bool { return reflect.DeepEqual(old, item) })
		})
	}
	return before != after
}
