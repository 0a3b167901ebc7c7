// Package manifest turns files, as people save them, into Kubernetes objects as
// the API server would have defaulted them, less whatever Berth must never
// store. It also defines the encoded form in which objects are kept.
package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object is a pointer to one of k8s.io/api's types, such as *corev1.Pod, or a *Custom.
type Object interface {
	metav1.Object
	runtime.Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// Key identifies an object. Namespace is empty for cluster-wide kinds.
type Key struct {
	Kind      Kind
	Namespace string
	Name      string
}

// NewKey builds a key from what a user typed: any spelling of the kind, and a
// namespace that defaults to "default".
func NewKey(kind, namespace, name string) (Key, error) {
	parsed, err := ParseKind(kind)
	if err != nil {
		return Key{}, err
	}
	if name == "" {
		return Key{}, fmt.Errorf("no name is given for the %s", parsed)
	}
	if !parsed.Namespaced() {
		return Key{Kind: parsed, Name: name}, nil
	}
	return Key{parsed, cmp.Or(namespace, metav1.NamespaceDefault), name}, nil
}

// KeyOf returns an object's key.
func KeyOf(object Object) Key {
	return Key{KindOf(object), object.GetNamespace(), object.GetName()}
}

// ParseKey is the inverse of Key.String.
func ParseKey(text string) Key {
	kind, rest, _ := strings.Cut(text, "/")
	if namespace, name, ok := strings.Cut(rest, "/"); ok {
		return Key{Kind(kind), namespace, name}
	}
	return Key{Kind: Kind(kind), Name: rest}
}

// String returns "Kind/namespace/name", or "Kind/name".
func (k Key) String() string { return string(k.Kind) + "/" + k.Path() }

// Brief is String without the group of a custom kind, unless its bare name would
// be taken for one of Kubernetes' own.
func (k Key) Brief() string {
	if bare := Kind(k.Kind.Name()); byKind[bare] == nil {
		k.Kind = bare
	}
	return k.String()
}

// Path returns "namespace/name", or the name alone.
func (k Key) Path() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// Record is an object in Kubernetes' protobuf encoding or, if it is a Custom, in JSON.
// Equal objects have equal records. Nil Data stands for the object's absence.
type Record struct {
	Key    Key
	Data   []byte
	Origin Origin
}

// Origin says how an object came into an inventory. Its values are stored.
type Origin byte

// The origins.
const (
	Given    Origin = 0 // a caller wrote it
	Mirrored Origin = 1 // it is a copy of a live cluster's
	Held     Origin = 2 // it belongs to a reservation
)

// Encode returns an object's record.
func Encode(object Object) Record {
	data, err := object.Marshal()
	if err != nil {
		// The generated marshallers fail only on embedded JSON, which no kind
		// in the table has once managedFields is gone.
		panic(fmt.Sprintf("encode %s: %v", KeyOf(object), err))
	}
	return Record{Key: KeyOf(object), Data: data}
}

// Decode returns a new copy of the object.
func (r Record) Decode() (Object, error) {
	var object Object = new(Custom) // even of a kind that is no longer defined: a store must still open
	if kind := byKind[r.Key.Kind]; kind != nil {
		object = kind.newObject()
	} else if !r.Key.Kind.IsCustom() {
		return nil, fmt.Errorf("decode %s: unknown kind", r.Key)
	}
	if err := object.Unmarshal(r.Data); err != nil {
		return nil, fmt.Errorf("decode %s: %w", r.Key, err)
	}
	return object, nil
}

// JSON returns the object as a manifest that Read accepts.
func (r Record) JSON() ([]byte, error) {
	if r.Key.Kind.IsCustom() {
		return r.Data, nil
	}
	object, err := r.Decode()
	if err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(byKind[r.Key.Kind].group.WithKind(string(r.Key.Kind)))
	return json.Marshal(object)
}
