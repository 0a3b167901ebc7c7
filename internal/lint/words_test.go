package lint_test

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// plainSpoken are the parts of the engine whose texts no confined or redacted answer has,
// or that quote only what the caller sent.
var plainSpoken = []string{
	"engine/manifest", "engine/schedulers.go",
	"engine/internal/audit", "engine/internal/limit", "engine/internal/network", "engine/internal/operators", "engine/internal/profiles", "engine/internal/rbac",
	"engine/internal/validate", // whose complaints are quoted whole
}

// called returns "package.Function" for such a call, and its first argument if that is a literal.
func called(call *ast.CallExpr) (name, literal string) {
	switch f := call.Fun.(type) {
	case *ast.Ident:
		name = f.Name
	case *ast.SelectorExpr:
		if from, ok := f.X.(*ast.Ident); ok {
			name = from.Name + "." + f.Sel.Name
		}
	}
	if len(call.Args) > 0 {
		if first, ok := call.Args[0].(*ast.BasicLit); ok {
			literal = first.Value
		}
	}
	return name, literal
}

// A sentence that is made with package fmt has lost the types of its arguments, so no
// namer could hide one.
func TestTheEngineMakesItsWordsLast(t *testing.T) {
	eachSource(t, func(path string, file *ast.File) {
		if !within(path, "engine") || slices.ContainsFunc(plainSpoken, func(tree string) bool { return within(path, tree) }) {
			return
		}
		ast.Inspect(file, func(node ast.Node) bool {
			call, ok := node.(*ast.CallExpr)
			if !ok {
				return true
			}
			name, literal := called(call)
			if slices.Contains([]string{"fmt.Sprintf", "fmt.Errorf", "errors.New"}, name) && strings.Contains(literal, " ") && !within(path, "engine/internal/words") {
				t.Errorf("%s makes the sentence %s with %s: use package words", path, literal, name)
			}
			return name != "panic"
		})
	})
}

var verb = regexp.MustCompile(`%[-+.\d]*[a-z%]`)

// go vet does not know these for formats.
func TestEachFormatHasItsArguments(t *testing.T) {
	eachSource(t, func(path string, file *ast.File) {
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok {
				continue
			}
			name, format := called(call)
			verbs := slices.DeleteFunc(verb.FindAllString(format, -1), func(v string) bool { return v == "%%" })
			if (name == "words.Say" || name == "words.Errorf") && format != "" && len(verbs) != len(call.Args)-1 {
				t.Errorf("%s: %s has %d arguments", path, format, len(call.Args)-1)
			}
		}
	})
}
