package fixes

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// operation is one step of a JSON patch (RFC 6902). Unlike a merge patch, that
// can change one item of a list without repeating the rest.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// patchBetween returns a patch that applies to the target as it is stored, and
// also as its author wrote it, before defaults.
func patchBetween(target, edited manifest.Object) string {
	if custom, isCustom := target.(*manifest.Custom); isCustom {
		data, _ := json.Marshal(diff("/spec", custom.Object["spec"], edited.(*manifest.Custom).Object["spec"])) // it came from JSON
		return string(data)
	}
	tree := func(object manifest.Object) any {
		spec, _ := workload.SpecOf(object)
		tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
		if err != nil {
			panic(fmt.Sprintf("a pod's spec has no JSON form: %v", err))
		}
		return tree
	}
	_, path := workload.SpecOf(target)
	data, _ := json.Marshal(diff("/"+strings.ReplaceAll(path, ".", "/"), tree(target), tree(edited))) // it came from JSON
	return string(data)
}

var escapePointer = strings.NewReplacer("~", "~0", "/", "~1")

// diff sets an object's members with "add", which unlike "replace" does not mind
// whether they were written.
func diff(path string, from, to any) (operations []operation) {
	fromMap, wasMap := from.(map[string]any)
	toMap, isMap := to.(map[string]any)
	fromList, wasList := from.([]any)
	toList, isList := to.([]any)
	switch {
	case reflect.DeepEqual(from, to):
	case to == nil && podRequests.MatchString(path):
		return []operation{{"add", path, map[string]any{}}}
	case to == nil:
		return []operation{{Op: "remove", Path: path}}
	case wasMap && isMap && len(fromMap) > 0 && !podRequests.MatchString(path):
		keys := slices.AppendSeq(slices.Collect(maps.Keys(fromMap)), maps.Keys(toMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			operations = append(operations, diff(path+"/"+escapePointer.Replace(key), fromMap[key], toMap[key])...)
		}
	case wasList && isList && len(toList) >= len(fromList) && allObjects(fromList):
		for i, item := range toList {
			if i < len(fromList) {
				operations = append(operations, diff(path+"/"+strconv.Itoa(i), fromList[i], item)...)
			} else {
				operations = append(operations, operation{"add", path + "/-", item})
			}
		}
	default:
		return []operation{{"add", path, to}}
	}
	return operations
}

// podRequests matches what a Pod, unlike a template, may have only from its limits.
var podRequests = regexp.MustCompile(`^/spec/(\w+/\d+/)?resources/requests$`)

// allObjects reports whether each item can be changed from within. To "add" an
// item itself would insert it.
func allObjects(items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool {
		members, _ := item.(map[string]any)
		return len(members) == 0
	})
}
