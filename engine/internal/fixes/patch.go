package fixes

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berthproject/berth/engine/manifest"
)

// operation is one step of a JSON patch (RFC 6902). Unlike a merge patch, that
// can change one item of a list without repeating the rest.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func patchBetween(target, edited manifest.Object) *Patch {
	tree := func(object manifest.Object) any {
		spec, _ := specOf(object)
		tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
		if err != nil {
			panic(fmt.Sprintf("a pod's spec has no JSON form: %v", err))
		}
		return tree
	}
	_, path := specOf(target)
	data, _ := json.Marshal(diff("/"+strings.ReplaceAll(path, ".", "/"), tree(target), tree(edited))) // it came from JSON
	key := manifest.KeyOf(target)
	return &Patch{Target: key, JSON: string(data), Recreate: key.Kind == manifest.Pod || key.Kind == "Job"}
}

var escapePointer = strings.NewReplacer("~", "~0", "/", "~1")

func diff(path string, from, to any) (operations []operation) {
	fromMap, wasMap := from.(map[string]any)
	toMap, isMap := to.(map[string]any)
	fromList, wasList := from.([]any)
	toList, isList := to.([]any)
	switch {
	case reflect.DeepEqual(from, to):
	case to == nil:
		return []operation{{Op: "remove", Path: path}}
	case from == nil:
		return []operation{{"add", path, to}}
	case wasMap && isMap:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(fromMap)), maps.Keys(toMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			operations = append(operations, diff(path+"/"+escapePointer.Replace(key), fromMap[key], toMap[key])...)
		}
	case wasList && isList && len(toList) >= len(fromList):
		for i, item := range toList {
			if i < len(fromList) {
				operations = append(operations, diff(path+"/"+strconv.Itoa(i), fromList[i], item)...)
			} else {
				operations = append(operations, operation{"add", path + "/-", item})
			}
		}
	default:
		return []operation{{"replace", path, to}}
	}
	return operations
}
