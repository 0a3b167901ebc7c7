package manifest

import (
	"cmp"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// row says how to decode one kind, what to keep of it and how to mirror it.
type row struct {
	kind        Kind
	group       apiGroup
	names       []string // the plural, then kubectl's short names
	clusterWide bool
	goType      reflect.Type
	// defaults fills in what the API server would.
	defaults func(Object)
	// strip removes what is never stored, beyond what goes from every kind.
	strip func(Object)
	// mirror removes what controllers keep rewriting and no answer depends on.
	mirror func(Object)
	// pods is nil unless the kind has one pod template.
	pods func(Object) podFields
}

type apiGroup struct {
	schema.GroupVersion
	addToScheme func(*runtime.Scheme) error // nil if it has no Go types
}

// typed describes a kind that has the Go type T. It is kept as protobuf.
type typed[T any] struct {
	group                   apiGroup
	names                   string
	clusterWide             bool
	defaults, strip, mirror func(*T)
	pods                    func(*T) podFields
}

func (t typed[T]) row() *row {
	optional := func(do func(*T)) func(Object) {
		return func(object Object) {
			if do != nil {
				do(any(object).(*T))
			}
		}
	}
	r := &row{
		kind: Kind(reflect.TypeFor[T]().Name()), group: t.group, names: strings.Fields(t.names), clusterWide: t.clusterWide,
		goType: reflect.TypeFor[*T](), defaults: optional(t.defaults), strip: optional(t.strip), mirror: optional(t.mirror),
	}
	if t.pods != nil {
		r.pods = func(object Object) podFields { return t.pods(any(object).(*T)) }
	}
	return r
}

// custom describes a kind that has no Go type. It is kept as JSON, in a Custom.
type custom struct {
	apiVersion, kind, names string
	clusterWide             bool
	// secrets names the fields that are never stored, besides those of every custom kind.
	secrets string
}

func (c custom) row() *row {
	version := schema.FromAPIVersionAndKind(c.apiVersion, c.kind).GroupVersion()
	return &row{
		kind: Kind(c.kind + "." + version.Group), group: apiGroup{GroupVersion: version}, names: strings.Fields(c.names), clusterWide: c.clusterWide,
		goType: reflect.TypeFor[*Custom](), defaults: func(Object) {}, strip: secretsWith(c.secrets).strip, mirror: trimCustom,
	}
}

func (r *row) newObject() Object { return reflect.New(r.goType.Elem()).Interface().(Object) }

var (
	byKind = map[Kind]*row{}
	byType = map[reflect.Type]*row{} // of the kinds that have Go types
)

func init() {
	for _, r := range table {
		byKind[r.kind] = r
		if !r.kind.IsCustom() {
			byType[r.goType] = r
		}
	}
}

// noRow stands for a kind that Berth does not keep.
var noRow = &row{defaults: func(Object) {}, strip: func(Object) {}, mirror: func(Object) {}}

func rowOf(object Object) *row {
	if c, isCustom := object.(*Custom); isCustom && c != nil {
		return cmp.Or(byKind[KindFor(c.GetAPIVersion(), c.GetKind())], noRow)
	}
	return cmp.Or(byType[reflect.TypeOf(object)], noRow)
}
