package released_test

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// members has the type of all that a program can reach, by how it would reach it:
// "engine.Decision.Reasons[].Nodes" is "int". It names no type of an internal package.
type members map[string]string

func membersOf(public []*types.Package) members {
	m := members{}
	for _, p := range public {
		for _, name := range p.Scope().Names() {
			object := p.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			path := strings.TrimPrefix(p.Path(), module+"/") + "." + name
			if named, ok := object.Type().(*types.Named); ok && named.Obj() == object {
				m.open(path, named, nil)
			} else {
				m.add(path, object.Type(), nil)
			}
			if constant, ok := object.(*types.Const); ok {
				m[path+" value"] = constant.Val().ExactString()
			}
		}
	}
	return m
}

// add describes a value of some type. within are the types that are being opened.
func (m members) add(path string, t types.Type, within []*types.Named) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if !isInternal(t.Obj().Pkg()) {
			m[path] = t.Obj().Id()
		} else if !slices.Contains(within, t) {
			m.open(path, t, append(within, t))
		}
	case *types.Pointer:
		m.add(path+"*", t.Elem(), within)
	case *types.Slice:
		m.add(path+"[]", t.Elem(), within)
	case *types.Map:
		m.add(path+"[key]", t.Key(), within)
		m.add(path+"[value]", t.Elem(), within)
	case *types.Signature:
		m[path] = fmt.Sprintf("func of %d with %d results", t.Params().Len(), t.Results().Len())
		for i := range t.Params().Len() {
			m.add(fmt.Sprintf("%s(parameter %d)", path, i), t.Params().At(i).Type(), within)
		}
		for i := range t.Results().Len() {
			m.add(fmt.Sprintf("%s(result %d)", path, i), t.Results().At(i).Type(), within)
		}
	case *types.Basic:
		m[path] = t.Name()
	}
}

// open describes a named type's fields and methods.
func (m members) open(path string, t *types.Named, within []*types.Named) {
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			m.add(path+"."+method.Obj().Name(), method.Type(), within)
		}
	}
	if types.Comparable(t) {
		m[path+" =="] = "comparable"
	}
	fields, isStruct := t.Underlying().(*types.Struct)
	if !isStruct {
		m.add(path, t.Underlying(), within)
		return
	}
	for field := range fields.Fields() {
		if field.Exported() {
			m.add(path+"."+field.Name(), field.Type(), within)
		}
		// Where outsiders cannot name a type they write no literal of it, so a promoted field serves as well.
		if embedded, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() && strings.Count(path, ".") > 1 {
			for inner := range embedded.Fields() {
				if found, _, _ := types.LookupFieldOrMethod(t, true, nil, inner.Name()); inner.Exported() && found == inner {
					m.add(path+"."+inner.Name(), inner.Type(), within)
				}
			}
		}
	}
}
