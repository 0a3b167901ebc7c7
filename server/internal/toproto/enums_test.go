package toproto

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/mirror"
)

// constantsOf returns the constants of a type, by name. It reads their package's source,
// since the engine does not export them all, and so that it finds a new one.
func constantsOf(t *testing.T, of reflect.Type) map[string]constant.Value {
	t.Helper()
	dir := "../../../" + strings.TrimPrefix(of.PkgPath(), "github.com/berthproject/berth/")
	listed, err := build.ImportDir(dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range listed.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	// Imports are not followed, which is an error that these constants do not depend on.
	checked, _ := (&types.Config{IgnoreFuncBodies: true, Error: func(error) {}}).Check(of.PkgPath(), positions, files, nil)
	scope, values := checked.Scope(), map[string]constant.Value{}
	for _, name := range scope.Names() {
		if c, ok := scope.Lookup(name).(*types.Const); ok && c.Type() == scope.Lookup(of.Name()).Type() {
			values[name] = c.Val()
		}
	}
	return values
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// apiName spells a Go name as the API does, where Kubernetes' own words are American.
func apiName(name string) protoreflect.Name {
	return protoreflect.Name(strings.ToUpper(wordStart.ReplaceAllString(strings.Replace(name, "Honour", "Honor", 1), "_$0")))
}

// twins sets a field to each constant of its type. convert must then give the value of
// the same name, and the API must have no other. It returns the name of the API's enum.
func twins[Ours any, Theirs protoreflect.Enum](t *testing.T, field *Ours, convert func() Theirs) protoreflect.Name {
	t.Helper()
	enum := (*new(Theirs)).Descriptor()
	prefix := apiName(string(enum.Name())) + "_"
	unmatched := map[protoreflect.Name]bool{}
	for i := range enum.Values().Len() {
		unmatched[enum.Values().Get(i).Name()] = true
	}
	delete(unmatched, prefix+"UNSPECIFIED")

	settable := reflect.ValueOf(field).Elem()
	for name, value := range constantsOf(t, settable.Type()) {
		settable.Set(reflect.ValueOf(constant.Val(value)).Convert(settable.Type()))
		got, want := convert(), prefix+apiName(name)
		if fmt.Sprint(got) != string(want) {
			t.Errorf("%s, a %s, becomes %v, want %s", name, settable.Type(), got, want)
		}
		delete(unmatched, want)
	}
	for name := range unmatched {
		t.Errorf("%s has no twin among the constants of %s", name, settable.Type())
	}
	return enum.Name()
}

func converted[Message any](m Message, err error) Message {
	if err != nil {
		panic(err)
	}
	return m
}

func TestEnumsAreTwins(t *testing.T) {
	var (
		decided     engine.Decision
		explanation engine.Explanation
		proven      = engine.Fix{Edits: make([]engine.Edit, 1)}
		disrupted   engine.Budget
		place       engine.Place
		rule        engine.AuditRule
		record      = manifest.Encode(new(corev1.Node))
		reason      mirror.Reason
		judged      engine.Judgement
		why         engine.Cause
		gated       engine.GateWorkload
		topic       engine.Topic
	)
	tested := []protoreflect.Name{
		twins(t, &decided.Outcome, func() berthv1.Outcome { return decision(&decided).GetOutcome() }),
		twins(t, &explanation.MoreNodes, func() berthv1.MoreNodes { return converted(Explanation(0, &explanation)).GetMoreNodes() }),
		twins(t, &proven.CostClass, func() berthv1.CostClass { return converted(fix(&proven)).GetCostClass() }),
		twins(t, &proven.Edits[0].Kind, func() berthv1.EditKind { return converted(fix(&proven)).GetEdits()[0].GetKind() }),
		twins(t, &disrupted.Verdict, func() berthv1.BudgetVerdict { return budget(&disrupted).GetVerdict() }),
		twins(t, &place.State, func() berthv1.HoldState { return Hold(&place).GetState() }),
		twins(t, &rule.Harm, func() berthv1.AuditHarm { return AuditRule(&rule).GetHarm() }),
		twins(t, &rule.Severity, func() berthv1.AuditSeverity { return AuditRule(&rule).GetSeverity() }),
		twins(t, &record.Origin, func() berthv1.Origin { return converted(Object(record)).GetOrigin() }),
		twins(t, &reason, func() berthv1.UnreadReason {
			return MirrorState(&mirror.State{Unread: map[manifest.Kind]mirror.Reason{manifest.Pod: reason}}).GetUnread()[0].GetReason()
		}),
		twins(t, &judged.Verdict, func() berthv1.Verdict { return Verdict(judged) }),
		twins(t, &why.Kind, func() berthv1.CauseKind { return cause(&why).GetKind() }),
		twins(t, &gated.Change, func() berthv1.GateChange { return converted(gateWorkload(&gated)).GetChange() }),
		twins(t, &topic, func() berthv1.Topic { return berthv1.Topic(topic) }),
		"ChangeType", "EventType", // these have no twin: they follow from a change's data
		"ErrorReason", "VersionSource", // the server's own
	}
	protoregistry.GlobalFiles.RangeFilesByPackage("berth.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Enums().Len() {
			if name := file.Enums().Get(i).Name(); !slices.Contains(tested, name) {
				t.Errorf("the enum %s needs a line in this test", name)
			}
		}
		return true
	})
}
