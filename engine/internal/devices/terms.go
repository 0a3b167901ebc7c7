package devices

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
)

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

// Conjoin is the reverse.
func Conjoin(terms []string) string {
	terms = slices.Clone(terms)
	for i, term := range terms {
		if tree := Parse(term); len(terms) > 1 && tree != nil && slices.Contains([]string{operators.LogicalOr, operators.Conditional}, tree.Expr().AsCall().FunctionName()) {
			terms[i] = "(" + term + ")"
		}
	}
	return strings.Join(terms, " && ")
}

// Unparse writes a part of a tree on one line.
func Unparse(e ast.Expr, tree *ast.AST) (string, error) {
	return parser.Unparse(e, tree.SourceInfo(), parser.WrapOnOperators())
}

// Guards returns the terms that say that a device has what an expression reads, but for
// what it already tests for.
func Guards(expression string) []string { return selectorOf(expression).guards }

// Compared returns the string that a term wants something to equal.
func Compared(term string) (string, bool) {
	if tree := Parse(term); tree != nil && tree.Expr().AsCall().FunctionName() == operators.Equals {
		for _, side := range tree.Expr().AsCall().Args() {
			if side.Kind() == ast.LiteralKind {
				text, isText := side.AsLiteral().Value().(string)
				return text, isText
			}
		}
	}
	return "", false
}

// Strings returns those that a term reads of a device.
func Strings(d Device, term string) (values []string) {
	for _, name := range namesRead(selectorOf(term), d.Attributes, nil) {
		if value := d.Attributes[name].StringValue; value != nil {
			values = append(values, *value)
		}
	}
	return values
}
