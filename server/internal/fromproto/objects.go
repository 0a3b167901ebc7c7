package fromproto

import (
	"cmp"
	"strings"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
)

// Key reads a reference to an object.
func Key(ref *berthv1.ObjectRef) (manifest.Key, error) {
	key, err := manifest.NewKey(ref.GetKind(), ref.GetNamespace(), ref.GetName())
	if err != nil {
		return key, failure.Invalid(err)
	}
	return key, nil
}

// Filter returns what tells whether an object is among those asked for.
func Filter(m *berthv1.ObjectFilter) (func(manifest.Key) bool, error) {
	kind, err := OptionalKind(m.GetKind())
	if err != nil {
		return nil, err
	}
	wanted := manifest.Key{Kind: kind, Namespace: m.GetNamespace(), Name: m.GetName()}
	if kind != "" && !kind.Namespaced() {
		wanted.Namespace = ""
	}
	search := strings.ToLower(m.GetSearch())
	return func(key manifest.Key) bool {
		if search != "" && !strings.Contains(strings.ToLower(key.Brief()), search) {
			return false
		}
		return key == manifest.Key{Kind: cmp.Or(wanted.Kind, key.Kind), Namespace: cmp.Or(wanted.Namespace, key.Namespace), Name: cmp.Or(wanted.Name, key.Name)}
	}, nil
}

// OptionalKind reads a kind that may be empty.
func OptionalKind(name string) (manifest.Kind, error) {
	if name == "" {
		return "", nil
	}
	kind, err := manifest.ParseKind(name)
	if err != nil {
		return "", failure.Invalid(err)
	}
	return kind, nil
}
