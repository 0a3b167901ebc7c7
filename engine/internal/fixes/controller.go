package fixes

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berthproject/berth/engine/manifest"
)

// PatchBetween returns the patch from a controller to an edited copy. It gives a
// strategy whole, since the live one has defaults that a manifest leaves out.
func PatchBetween(target, edited manifest.Object) *Patch {
	spec := func(object manifest.Object) map[string]any {
		tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			panic(fmt.Sprintf("%s has no JSON form: %v", manifest.KeyOf(object), err))
		}
		return tree["spec"].(map[string]any)
	}
	from, to := spec(target), spec(edited)
	for _, field := range []string{"strategy", "updateStrategy"} {
		if diff("", from[field], to[field]) != nil {
			delete(from, field)
		}
	}
	data, _ := json.Marshal(diff("/spec", from, to)) // it came from JSON
	return &Patch{Target: manifest.KeyOf(target), JSON: string(data)}
}
