package policy

import (
	"runtime"
	"sync"
	"weak"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	plugin "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// program is a policy, or a webhook's conditions, compiled.
type program struct {
	compiler *plugin.CompositedCompiler
	declared plugin.OptionalVariableDeclarations
	broken   bool // some expression does not compile
	// readsCopies says that it names an annotation that Berth drops.
	readsCopies bool

	conditions                         []plugin.CompilationResult
	validations, messages, annotations []plugin.CompilationResult
	mutations                          []plugin.CompilationResult
}

var baseEnvironment = sync.OnceValue(func() *environment.EnvSet {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
})

// programs has a func() *program for a weak pointer into each object that has been
// compiled. Snapshots share an object until it changes, so each version is compiled once.
var programs sync.Map

// compiled returns the program of a source, to which that must hold no pointer.
func compiled[T any](source *T, compile func() *program) *program {
	key := weak.Make(source)
	get, known := programs.Load(key)
	if !known {
		if get, known = programs.LoadOrStore(key, sync.OnceValue(compile)); !known {
			runtime.AddCleanup(source, programs.Delete, any(key))
		}
	}
	return get.(func() *program)()
}

// compile begins a program with what all have.
func compile(hasParams bool, variables []admissionv1.Variable, conditions []admissionv1.MatchCondition) *program {
	compiler, err := plugin.NewCompositedCompiler(baseEnvironment())
	if err != nil {
		panic("the CEL library refuses its own environment: " + err.Error())
	}
	p := &program{compiler: compiler, declared: plugin.OptionalVariableDeclarations{HasParams: hasParams, HasAuthorizer: true}}
	for _, v := range variables {
		p.check(compiler.CompileAndStoreVariable(expression{v.Name, v.Expression, []*cel.Type{cel.AnyType, cel.DynType}}, p.declared, environment.StoredExpressions))
	}
	for _, condition := range conditions {
		p.conditions = append(p.conditions, p.add(returning(condition.Expression, cel.BoolType)))
	}
	return p
}

func (p *program) add(e plugin.ExpressionAccessor) plugin.CompilationResult {
	return p.check(p.compiler.CompileCELExpression(e, p.declared, environment.StoredExpressions))
}

func (p *program) check(result plugin.CompilationResult) plugin.CompilationResult {
	p.broken = p.broken || result.Error != nil
	p.readsCopies = p.readsCopies || namesCopy(result.ExpressionAccessor.GetExpression())
	return result
}

type expression struct {
	name, text string
	types      []*cel.Type
}

func returning(text string, types ...*cel.Type) expression {
	return expression{text: text, types: types}
}

func (e expression) GetName() string          { return e.name }
func (e expression) GetExpression() string    { return e.text }
func (e expression) ReturnTypes() []*cel.Type { return e.types }
