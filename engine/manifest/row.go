package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berthproject/berth/engine/internal/documents"
	"github.com/berthproject/berth/engine/internal/operators"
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
	// alsoServed is an older apiVersion that has the fields which Berth reads.
	alsoServed string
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
	names, alsoServed       string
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
		kind: Kind(reflect.TypeFor[T]().Name()), group: t.group, names: strings.Fields(t.names), clusterWide: t.clusterWide, alsoServed: t.alsoServed,
		goType: reflect.TypeFor[*T](), defaults: optional(t.defaults), strip: optional(t.strip), mirror: optional(t.mirror),
	}
	if t.pods != nil {
		r.pods = func(object Object) podFields { return t.pods(any(object).(*T)) }
	}
	return r
}

// customRow is for a kind that has no Go type. It is kept as JSON, in a Custom.
func customRow(c *operators.Row) *row {
	return &row{
		kind: Kind(c.Qualified()), group: apiGroup{GroupVersion: c.GroupVersion()}, names: c.Names, clusterWide: c.ClusterWide,
		goType: reflect.TypeFor[*Custom](), defaults: func(Object) {}, strip: secretsWith(c.Secrets, c.Harmless).strip,
		mirror: func(object Object) { trimCustom(object.(*Custom), c.StatusPaths()) },
	}
}

// rowFor returns nil for a kind that Berth does not keep.
func rowFor(kind Kind) *row {
	if r := byKind[kind]; r != nil || !kind.IsCustom() {
		return r
	}
	if c := operators.Current().Row(string(kind)); c != nil {
		return customRow(c)
	}
	return nil
}

// allRows has Kubernetes' own kinds first.
func allRows() []*row {
	rows := slices.Clone(table)
	for _, c := range operators.Current().Rows {
		rows = append(rows, customRow(c))
	}
	return rows
}

// DefineKinds adds the custom kinds that a file describes, in the form that
// engine/internal/operators/rows.yaml gives, for the life of the process. Call it before reading objects
// or opening a server.
func DefineKinds(source Source) error {
	text, err := toUTF8(source.Data)
	for document := range documents.All(text) {
		if err == nil {
			err = operators.Define(document)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(source.Name, "kinds"), err)
	}
	return nil
}

func (r *row) newObject() Object { return reflect.New(r.goType.Elem()).Interface().(Object) }

var (
	byKind = map[Kind]*row{} // of the kinds that have Go types
	byType = map[uintptr]*row{}
)

// addressOf stands for a type in a map, where it is quicker to look up than the type itself.
func addressOf(t reflect.Type) uintptr { return reflect.ValueOf(t).Pointer() }

func init() {
	for _, r := range table {
		byKind[r.kind], byType[addressOf(r.goType)] = r, r
	}
}

// noRow stands for a kind that Berth does not keep.
var noRow = &row{defaults: func(Object) {}, strip: func(Object) {}, mirror: func(Object) {}}

func rowOf(object Object) *row {
	if object == nil {
		return noRow
	}
	if c, isCustom := object.(*Custom); isCustom && c != nil {
		return cmp.Or(rowFor(KindFor(c.GetAPIVersion(), c.GetKind())), noRow)
	}
	return cmp.Or(byType[addressOf(reflect.TypeOf(object))], noRow)
}
