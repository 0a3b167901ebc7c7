package devices

import (
	"slices"
	"sync"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/utils/lru"
)

// cachedSelectors is how many compiled expressions the process keeps.
const cachedSelectors = 1024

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
}

func selectorOf(expression string) *selector {
	if known, ok := selectors.Get(expression); ok {
		return known.(*selector)
	}
	s := &selector{CompilationResult: programs().GetOrCompile(expression)}
	if tree := Parse(expression); tree != nil {
		s.followName(ast.NavigateAST(tree), "device", 0, map[[2]int64]bool{})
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

// followName notes what is read through a variable. At depth 0 it holds the device, at 1
// its attributes or capacities, and at 2 those of one domain.
func (s *selector) followName(within ast.NavigableExpr, name string, depth int64, seen map[[2]int64]bool) {
	for _, e := range ast.MatchDescendants(within, ast.KindMatcher(ast.IdentKind)) {
		if visit := [2]int64{e.ID(), depth}; (e.AsIdent() == name || e.AsIdent() == "."+name) && !seen[visit] {
			seen[visit] = true
			s.follow(e, depth, seen)
		}
	}
}

func (s *selector) follow(e ast.NavigableExpr, depth int64, seen map[[2]int64]bool) {
	parent, inside := e.Parent()
	if !inside {
		s.readsAll = true
		return
	}
	if call := parent.AsCall(); call.FunctionName() == "bind" && len(call.Args()) == 3 && call.Args()[1].ID() == e.ID() {
		parts := parent.Children()
		s.followName(parts[len(parts)-1], call.Args()[0].AsIdent(), depth, seen)
		return
	}
	switch key, found := keyInto(parent, e); {
	case !found:
		s.readsAll = true
	case depth == 2:
		if !slices.Contains(s.reads, key) {
			s.reads = append(s.reads, key)
		}
	case depth == 1 || key == "attributes" || key == "capacity":
		s.follow(parent, depth+1, seen)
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

// Terms splits an expression into the parts that && joins.
func Terms(expression string) (terms []string) {
	tree := Parse(expression)
	if tree == nil {
		return []string{expression}
	}
	var split func(e ast.Expr)
	split = func(e ast.Expr) {
		if call := e.AsCall(); call.FunctionName() == operators.LogicalAnd {
			for _, part := range call.Args() {
				split(part)
			}
		} else if text, err := Unparse(e, tree); err == nil {
			terms = append(terms, text)
		} else {
			terms = append(terms, expression)
		}
	}
	split(tree.Expr())
	return terms
}

// Unparse writes a part of a tree on one line.
func Unparse(e ast.Expr, tree *ast.AST) (string, error) {
	return parser.Unparse(e, tree.SourceInfo(), parser.WrapOnOperators())
}
