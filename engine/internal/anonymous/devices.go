package anonymous

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"github.com/berthproject/berth/engine/internal/devices"
)

// binders are the macros whose first argument names a variable.
var binders = []string{"bind", "all", "exists", "exists_one", "existsOne", "map", "filter", "optMap", "optFlatMap", "sortBy"}

// selector rewrites the strings, attributes and variables in CEL about a device, as those of
// devices are. It stays true of the same devices, unless it looks inside a word.
func (d *dictionary) selector(expression string) string {
	tree := devices.Parse(expression)
	if tree == nil {
		return d.whole(expression)
	}
	variables, amounts := map[string]bool{}, map[int64]bool{}
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch call := e.AsCall(); {
		case len(call.Args()) == 0:
		case call.FunctionName() == "quantity":
			amounts[call.Args()[0].ID()] = true
		case slices.Contains(binders, call.FunctionName()):
			for _, arg := range call.Args()[:len(call.Args())-1] {
				variables[arg.AsIdent()] = arg.AsIdent() != "device"
			}
		}
	}))
	factory := ast.NewExprFactory()
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.IdentKind:
			if variables[e.AsIdent()] {
				e.SetKindCase(factory.NewIdent(e.ID(), d.words(e.AsIdent())))
			}
		case ast.SelectKind:
			if field := e.AsSelect(); !slices.Contains([]string{"driver", "attributes", "capacity", "allowMultipleAllocations"}, field.FieldName()) || field.Operand().Kind() != ast.IdentKind {
				e.SetKindCase(factory.NewSelect(e.ID(), field.Operand(), d.words(field.FieldName())))
			}
		case ast.LiteralKind:
			switch value := e.AsLiteral().(type) {
			case types.String:
				if !amounts[e.ID()] {
					e.SetKindCase(factory.NewLiteral(e.ID(), types.String(d.words(string(value)))))
				}
			case types.Bytes:
				e.SetKindCase(factory.NewLiteral(e.ID(), types.Bytes(d.words(string(value)))))
			}
		default:
		}
	}))
	text, _ := devices.Unparse(tree.Expr(), tree) // it fails only while the stand-ins are still empty
	return text
}
