package engine

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/manifest"
)

// hidden stands for an object of another namespace.
const hidden = "(hidden)"

// Conceal returns a text of an answer as it is for someone who may know the objects of
// only some namespaces. Answers name such an object as "namespace/name" wherever they
// can, and any sentence that says more of one needs a case here.
func (s *Snapshot) Conceal(text string, namespaces []string) string {
	if strings.Contains(text, " is in namespace ") {
		text = misplacedClaim.ReplaceAllString(text, "namespace $2 has no claim $1")
	}
	if !strings.Contains(text, "/") {
		return text
	}
	return objectPath.ReplaceAllStringFunc(text, func(match string) string {
		parts := objectPath.FindStringSubmatch(match)
		lead, steps := parts[1], strings.Split(parts[2], "/")
		for _, namespace := range steps[:len(steps)-1] {
			// A volume may remember a claim of a namespace that is gone.
			if !slices.Contains(namespaces, namespace) && (lead != "" || s.isInhabited(namespace)) {
				return lead + hidden
			}
		}
		return match
	})
}

var (
	objectPath     = regexp.MustCompile(`(for claim )?([-.\w]+(?:/[-.:\w]*\w)+)(?: \(reservation [^)]*\))?`)
	misplacedClaim = regexp.MustCompile(`claim (\S+) is in namespace \S+, and a pod can use only those of its own, ([-\w]+)`)
)

// isInhabited tells a namespace from the first part of a label's key, or of "0/3".
func (s *Snapshot) isInhabited(namespace string) bool {
	for _, kind := range []manifest.Kind{manifest.Pod, "DaemonSet", "PersistentVolumeClaim"} {
		for range s.List(kind, namespace, manifest.Key{}) {
			return true
		}
	}
	return false
}
