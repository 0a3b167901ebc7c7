// Package lint_test holds the repository to the rules of its architecture.
package lint_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	root   = "../.."
	module = "github.com/berthproject/berth"
)

// mayImport lists, for each top-level folder, the other folders that it may import.
var mayImport = map[string][]string{
	"proto":    {},
	"engine":   {},
	"store":    {},
	"server":   {"proto", "engine", "store", "internal/collector"},
	"clients":  {"proto"},
	"cmd":      {"proto", "engine", "store", "server", "clients", "internal/collector"},
	"examples": {"proto", "clients"},
	"internal": {"engine"},
}

// impure is what would give the engine I/O, a clock, a logger or an RPC type.
var impure = []string{
	"os", "net", "syscall", "io/fs", "io/ioutil", "log", "time", "k8s.io/klog", "k8s.io/client-go", "go.opentelemetry.io",
	"go.etcd.io", "google.golang.org/grpc", "google.golang.org/protobuf", "connectrpc.com",
}

// schemas is the one part of client-go that is no client: it says how an API server merges fields.
const schemas = "k8s.io/client-go/applyconfigurations"

func within(path, tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") }

// eachSource visits the root module's Go files, tests aside, with their paths from the root.
func eachSource(t *testing.T, visit func(path string, file *ast.File)) {
	t.Helper()
	visited := 0
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if name := entry.Name(); entry.IsDir() {
			_, err := os.Stat(filepath.Join(root, path, "go.mod"))
			if otherModule := err == nil; otherModule || name[0] == '.' || name == "testdata" || name == "node_modules" {
				return fs.SkipDir
			}
		} else if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, path), nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			visit(path, file)
			visited++
		}
		return nil
	})
	if err != nil || visited == 0 {
		t.Fatalf("read %d Go files: %v", visited, err)
	}
}

func imports(file *ast.File) (paths []string) {
	for _, spec := range file.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, "\"`"))
	}
	return paths
}

func TestFoldersImportOnlyWhatTheyMay(t *testing.T) {
	eachSource(t, func(path string, file *ast.File) {
		folder, _, _ := strings.Cut(path, "/")
		allowed, known := mayImport[folder]
		if !known {
			t.Errorf("%s is in a folder that has no import rule", path)
		}
		for _, imported := range imports(file) {
			inside, ours := strings.CutPrefix(imported, module+"/")
			if ours && !within(inside, folder) && !slices.ContainsFunc(allowed, func(tree string) bool { return within(inside, tree) }) {
				t.Errorf("%s imports %s, but %s may import only %v", path, imported, folder, allowed)
			}
			if imported == "C" {
				t.Errorf("%s uses cgo", path)
			}
		}
	})
}

// A shim asks a server, and so needs none of one in its program.
func TestEachShimIsOnlyItsClient(t *testing.T) {
	var shims []string
	eachSource(t, func(path string, file *ast.File) {
		name, isShim := strings.CutPrefix(filepath.Dir(path), "cmd/berth-")
		if !isShim {
			return
		}
		shims = append(shims, name)
		for _, imported := range imports(file) {
			if within(imported, module) && imported != module+"/clients/"+name {
				t.Errorf("%s imports %s", path, imported)
			}
		}
	})
	if want := []string{"expander", "extender", "webhook"}; !slices.Equal(shims, want) {
		t.Errorf("the shims are %v, want %v", shims, want)
	}
}

func TestTheEngineIsPure(t *testing.T) {
	eachSource(t, func(path string, file *ast.File) {
		if !within(path, "engine") {
			return
		}
		for _, imported := range imports(file) {
			if imported != schemas && slices.ContainsFunc(impure, func(tree string) bool { return within(imported, tree) }) {
				t.Errorf("%s imports %s", path, imported)
			}
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains([]string{"Mutex", "RWMutex"}, selector.Sel.Name) {
				t.Errorf("%s uses a %s, but readers must never wait", path, selector.Sel.Name)
			}
		}
	})
}

// A replace directive breaks `go install`, and k8s.io/kubernetes needs dozens.
func TestTheModuleCanBeInstalled(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(root, "go.mod"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "//")
		if words := strings.Fields(line); slices.Contains(words, "replace") || slices.Contains(words, "k8s.io/kubernetes") {
			t.Errorf("go.mod has %q", strings.TrimSpace(line))
		}
	}
}
