// Package versions is the one table of how the versions of Kubernetes that Berth follows differ.
package versions

import (
	"strconv"

	"k8s.io/apimachinery/pkg/util/version"
)

// Minor is a version of Kubernetes: 34 is the latest patch of 1.34, with its default gates.
type Minor int32

// The versions that Berth follows.
const (
	Oldest Minor = 34
	Newest Minor = 37
)

// Parse reads "1.34", or a version as a program reports it, such as "v1.34.2-eks-113cf36".
func Parse(text string) (Minor, bool) {
	v, err := version.ParseGeneric(text)
	if err != nil || v.Major() != 1 || v.Minor() == 0 || v.Minor() > 999 {
		return 0, false
	}
	return Minor(v.Minor()), true
}

func (m Minor) String() string { return "1." + strconv.Itoa(int(m)) }

// Nearest returns the closest version that Berth follows.
func (m Minor) Nearest() Minor { return min(max(m, Oldest), Newest) }

// Behaviour is something that only some versions do. Its value is the first that does.
type Behaviour Minor

// The differences.
const (
	// StatefulSetMaxUnavailable has a StatefulSet's rollout keep to its maxUnavailable, and
	// a parallel one replace at once the old pods that are not ready.
	StatefulSetMaxUnavailable Behaviour = 37
)

// Has reports whether a version has a behaviour.
func (m Minor) Has(b Behaviour) bool { return m.Nearest() >= Minor(b) }
