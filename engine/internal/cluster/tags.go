package cluster

import (
	"hash/maphash"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cow"
)

// tagged files values under tags, and within a tag by a key of their own.
type tagged[T tag | string, V any] = cow.Map[T, cow.Map[string, V]]

func file[T tag | string, V any](o *cow.Owner, index *tagged[T, V], tag T, key string, value V, add bool) {
	values := index.Edit(o, tag)
	if setIf(o, values, key, value, add); values.Len() == 0 {
		index.Delete(o, tag)
	}
}

// tag is a hash of a label. A search among strings misses the processor's cache at each step,
// and there are several for each label of each pod. Whatever is found under a tag is checked,
// and no order depends on one.
type tag uint64

var tagSeed = maphash.MakeSeed()

func labelTag(key, value string) tag {
	return tag(maphash.String(tagSeed, key)*31 + maphash.String(tagSeed, value))
}

// anyLabel files the selectors that demand no particular label.
const anyLabel tag = 0

// in returns the tag for one namespace.
func (t tag) in(namespace string) tag { return t*31 + tag(maphash.String(tagSeed, namespace)) }

// appendTags appends tags, of which any labels that meet r have exactly one. It
// appends none if r can be met without a particular value.
func appendTags(tags []tag, r *metav1.LabelSelectorRequirement) []tag {
	for i := 0; r.Operator == metav1.LabelSelectorOpIn && i < len(r.Values); i++ {
		if !slices.Contains(r.Values[:i], r.Values[i]) {
			tags = append(tags, labelTag(r.Key, r.Values[i]))
		}
	}
	return tags
}

// tags returns some, of which any labels that the selector matches have one, and their key.
func (s Selector) tags() (tags []tag, key string) {
	for i := range s.Requirements {
		if tags := appendTags(nil, &s.Requirements[i]); tags != nil {
			return tags, s.Requirements[i].Key
		}
	}
	return []tag{anyLabel}, ""
}

// selecting finds, from a pod's labels, the few things whose selectors may match it.
type selecting[V any] struct {
	byTag tagged[tag, V]
	keys  cow.Map[string, int32] // how many are filed under each label's key; the empty one is for anyLabel
}

// file files a value for a namespace, which is empty if it selects in any.
func (x *selecting[V]) file(o *cow.Owner, namespace string, selector Selector, name string, value V, add bool) {
	tags, key := selector.tags()
	count(o, &x.keys, key, add)
	for _, tag := range tags {
		file(o, &x.byTag, tag.in(namespace), name, value, add)
	}
}

// each calls visit for them, in no order, until it returns false.
func (x *selecting[V]) each(namespace string, labels map[string]string, visit func(V) bool) {
	under := func(t tag) bool {
		for _, value := range x.byTag.Get(t.in(namespace)).All() {
			if !visit(value) {
				return false
			}
		}
		return true
	}
	if x.keys.Len() == 0 || x.keys.Get("") > 0 && !under(anyLabel) {
		return
	}
	if x.keys.Len() > len(labels) {
		for key, value := range labels {
			if !under(labelTag(key, value)) {
				return
			}
		}
		return
	}
	for key := range x.keys.All() {
		if value, has := labels[key]; has && !under(labelTag(key, value)) {
			return
		}
	}
}
