package workload

import (
	"maps"
	"slices"

	"github.com/berthproject/berth/engine/manifest"
)

// Unmodelled reports whether an object makes pods that Berth cannot: it has a pod's
// containers somewhere in it, and its kind has no Controller.
func Unmodelled(object manifest.Object) bool {
	custom, isCustom := object.(*manifest.Custom)
	return isCustom && !Is(object) && hasContainers(custom.Object["spec"])
}

func hasContainers(tree any) bool {
	switch t := tree.(type) {
	case []any:
		return slices.ContainsFunc(t, hasContainers)
	case map[string]any:
		return t["containers"] != nil || hasContainers(slices.Collect(maps.Values(t)))
	}
	return false
}
