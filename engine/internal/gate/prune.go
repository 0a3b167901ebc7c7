package gate

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// endsInOrdinal matches the claims that StatefulSets make, which have their labels and are in no release.
var endsInOrdinal = regexp.MustCompile(`-\d+$`)

// pruned returns the objects in the release's namespaces that match a selector, and that it no longer holds.
func (g *gate) pruned() (keys []manifest.Key, err error) {
	if g.Prune == "" {
		return nil, nil
	}
	selector, err := labels.Parse(g.Prune)
	if err != nil || strings.TrimSpace(g.Prune) == "" {
		return nil, words.Errorf("%q is not a label selector to prune by, such as app.kubernetes.io/instance=shop", words.Name(g.Prune))
	}
	namespaces := map[string]bool{}
	for key := range g.items {
		namespaces[key.Namespace] = true
	}
	for _, namespace := range g.Namespaces {
		namespaces[namespace] = true
	}
	for _, kind := range manifest.Kinds() {
		for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
			for record := range g.World.Base.Records(kind, namespace+"/") {
				if record.Key.Namespace != namespace || namespace == "" {
					break
				}
				if g.items[record.Key] == nil && record.Origin != manifest.Held && prunes(g.World.Base.Object(record.Key), selector) {
					keys = append(keys, record.Key)
				}
			}
		}
	}
	return keys, nil
}

func prunes(object manifest.Object, selector labels.Selector) bool {
	kept := isHook(object) || slices.Contains(listed(object, helmPolicy), "keep") || slices.Contains(listed(object, argoOptions), "Prune=false")
	made := cluster.ControllerOf(object).Kind != "" || manifest.KindOf(object) == "PersistentVolumeClaim" && endsInOrdinal.MatchString(object.GetName())
	return !kept && !made && selector.Matches(labels.Set(object.GetLabels()))
}
