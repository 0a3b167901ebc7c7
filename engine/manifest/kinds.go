package manifest

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind identifies a Kubernetes kind. One of Kubernetes' own is its bare name, such as
// "Job". A custom resource has its API group too: "Job.batch.volcano.sh".
type Kind string

// The kinds that most code branches on. Kinds returns them all.
const (
	Node Kind = "Node"
	Pod  Kind = "Pod"
)

// KindFor returns the kind that a manifest or an owner reference names, whether or
// not Berth keeps it. Only Kubernetes itself has groups without a dot.
func KindFor(apiVersion, kind string) Kind {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped || !strings.Contains(group, ".") {
		return Kind(kind)
	}
	if r := byKind[Kind(kind)]; r != nil && r.group.Group == group {
		return r.kind
	}
	return Kind(kind + "." + group)
}

// ParseKind accepts a kind as kubectl does: in any case, plural or short, with
// or without its API group ("deployments.apps"). Without one, Kubernetes' own come first.
func ParseKind(text string) (Kind, error) {
	name, group, hasGroup := strings.Cut(strings.ToLower(text), ".")
	named := func(r *row) bool {
		return (strings.EqualFold(name, r.kind.Name()) || slices.Contains(r.names, name)) && (!hasGroup || group == r.group.Group)
	}
	if i := slices.IndexFunc(table, named); i >= 0 {
		return table[i].kind, nil
	}
	for _, r := range allRows() {
		if named(r) {
			return r.kind, nil
		}
	}
	return "", fmt.Errorf("%q is not a kind that Berth keeps", text)
}

// KindOf returns an object's kind, or "" if Berth does not keep it. One of
// k8s.io/api's types may be a nil pointer.
func KindOf(object Object) Kind { return rowOf(object).kind }

// Kinds returns the kinds that Berth keeps, in alphabetical order.
func Kinds() (kinds []Kind) {
	for _, r := range allRows() {
		kinds = append(kinds, r.kind)
	}
	slices.Sort(kinds)
	return kinds
}

// Name returns the kind without its group, as a manifest has it.
func (k Kind) Name() string {
	name, _, _ := strings.Cut(string(k), ".")
	return name
}

// IsCustom reports whether the kind is a custom resource.
func (k Kind) IsCustom() bool { return strings.Contains(string(k), ".") }

// Namespaced reports whether objects of this kind live in a namespace.
func (k Kind) Namespaced() bool {
	r := rowFor(k)
	return r != nil && !r.clusterWide
}

// Resource returns where an API server serves a kind, which must be one of Kinds.
func (k Kind) Resource() schema.GroupVersionResource {
	r := rowFor(k)
	return r.group.WithResource(r.names[0])
}

// AddToScheme adds the API group of each kind that has a Go type.
func AddToScheme(scheme *runtime.Scheme) error {
	for _, r := range byType {
		if scheme.Recognizes(r.group.WithKind(r.kind.Name())) {
			continue
		}
		if err := r.group.addToScheme(scheme); err != nil {
			return err
		}
	}
	return nil
}
