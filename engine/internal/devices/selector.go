package devices

import (
	"slices"
	"strconv"
	"sync"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/utils/lru"
)

// cachedSelectors is how many compiled expressions the process keeps.
const cachedSelectors = 256

var (
	programs  = sync.OnceValue(func() *cel.Cache { return cel.NewCache(cachedSelectors, cel.Features{EnableConsumableCapacity: true}) })
	selectors = lru.New(cachedSelectors)

	// verbatim expands no macro, so that what it reads can be written out again.
	verbatim, _ = parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true)) // these options never fail
)

// selector is a CEL expression about a device.
type selector struct {
	cel.CompilationResult
	// reads are the attributes and capacities that it depends on, without their domains.
	// With readsAll there is no telling.
	reads    []string
	readsAll bool
	guards   []string
	terms    func() []string
}

func selectorOf(expression string) *selector {
	if known, ok := selectors.Get(expression); ok {
		return known.(*selector)
	}
	s := &selector{CompilationResult: programs().GetOrCompile(expression), terms: sync.OnceValue(func() []string { return Terms(expression) })}
	if tree := Parse(expression); tree != nil {
		s.followName(ast.NavigateAST(tree), "device", nil, map[[2]int64]bool{})
	} else {
		s.readsAll = true
	}
	selectors.Add(expression, s)
	return s
}

// Parse returns an expression's tree, in which macros are calls, or nil if it has none.
func Parse(expression string) *ast.AST {
	tree, faults := verbatim.Parse(common.NewTextSource(expression))
	if len(faults.GetErrors()) > 0 {
		return nil
	}
	return tree
}

// followName notes what is read through a variable. It holds the device, or what a path of
// up to two keys leads to: its attributes or capacities, and those of one domain.
func (s *selector) followName(within ast.NavigableExpr, name string, path []string, seen map[[2]int64]bool) {
	for _, e := range ast.MatchDescendants(within, ast.KindMatcher(ast.IdentKind)) {
		if visit := [2]int64{e.ID(), int64(len(path))}; (e.AsIdent() == name || e.AsIdent() == "."+name) && !seen[visit] {
			seen[visit] = true
			s.follow(e, path, seen)
		}
	}
}

func (s *selector) follow(e ast.NavigableExpr, path []string, seen map[[2]int64]bool) {
	parent, inside := e.Parent()
	if !inside {
		s.readsAll = true
		return
	}
	if call := parent.AsCall(); call.FunctionName() == "bind" && len(call.Args()) == 3 && call.Args()[1].ID() == e.ID() {
		parts := parent.Children()
		s.followName(parts[len(parts)-1], call.Args()[0].AsIdent(), path, seen)
		return
	}
	switch key, found := keyInto(parent, e); {
	case !found:
		s.readsAll = true
	case len(path) == 2:
		if slices.Contains(s.reads, key) {
			break
		}
		s.reads = append(s.reads, key)
		outer, nested := parent.Parent()
		if (parent.Kind() == ast.SelectKind || parent.AsCall().FunctionName() == operators.Index) && (!nested || outer.AsCall().FunctionName() != operators.Has) {
			s.guards = append(s.guards, strconv.Quote(key)+" in device."+path[0]+"["+strconv.Quote(path[1])+"]")
		}
	case len(path) == 1 || key == "attributes" || key == "capacity":
		s.follow(parent, append(slices.Clip(path), key), seen)
	}
}

// keyInto returns the constant key that an expression looks up in one of its parts.
func keyInto(e, part ast.Expr) (string, bool) {
	if e.Kind() == ast.SelectKind {
		return e.AsSelect().FieldName(), true
	}
	var in, key ast.Expr
	switch call := e.AsCall(); call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		in, key = call.Args()[0], call.Args()[1]
	case operators.In:
		key, in = call.Args()[0], call.Args()[1]
	default:
		return "", false
	}
	if in.ID() != part.ID() || key.Kind() != ast.LiteralKind {
		return "", false
	}
	text, isText := key.AsLiteral().Value().(string)
	return text, isText
}
