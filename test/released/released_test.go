// Package released_test holds the root module to the Go API that it has released.
package released_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"go/token"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

const (
	module = "github.com/berthproject/berth"
	// listing has the released packages' types, as the compiler exports them.
	listing = "testdata/go-api.gz"
)

var record = flag.String("record", "", "write "+listing+" from the checkout of a release in this `folder`")

// exceptions are what apidiff objects to and no program can notice: the type that an
// alias names has another name inside. TestAliasedTypesKeepTheirMembers holds such a
// type to its fields and methods.
var exceptions = []string{
	"./engine.Provisioning.Add: changed from []" + module + "/engine/internal/provision.Addition to []" + module + "/engine/internal/supply.Addition",
}

func TestNothingReleasedIsLost(t *testing.T) {
	before, now := &apidiff.Module{Path: module, Packages: released(t)}, &apidiff.Module{Path: module, Packages: load(t, "../..")}
	unused := slices.Clone(exceptions)
	for _, change := range apidiff.ModuleChanges(before, now).Changes {
		if !change.Compatible && !slices.Contains(exceptions, change.Message) {
			t.Error(change.Message)
		}
		unused = slices.DeleteFunc(unused, func(exception string) bool { return exception == change.Message })
	}
	for _, exception := range unused {
		t.Errorf("this exception is not needed: %s", exception)
	}
}

// apidiff compares a type of an internal package by its name alone, though outsiders
// reach its members through aliases, fields and results.
func TestAliasedTypesKeepTheirMembers(t *testing.T) {
	before, now := membersOf(released(t)), membersOf(load(t, "../.."))
	if before["engine.Decision.Reasons[].Nodes"] != "int" {
		t.Fatal("the walk does not reach the fields of internal types")
	}
	for path, was := range before {
		if now[path] != was {
			t.Errorf("%s was %q, and is %q", path, was, now[path])
		}
	}
}

// load returns the packages of a checkout that outsiders can import.
func load(t *testing.T, dir string) (public []*types.Package) {
	t.Helper()
	all, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil || packages.PrintErrors(all) > 0 {
		t.Fatalf("load %s: %v", dir, err)
	}
	for _, p := range all {
		if p.Name != "main" && !isInternal(p.Types) {
			public = append(public, p.Types)
		}
	}
	return public
}

func isInternal(p *types.Package) bool {
	return p != nil && strings.HasPrefix(p.Path(), module) && strings.Contains(p.Path()+"/", "/internal/")
}

func released(t *testing.T) []*types.Package {
	t.Helper()
	if *record != "" {
		write(t, load(t, *record))
	}
	data, err := os.ReadFile(listing)
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	public, err := gcexportdata.ReadBundle(unzipped, token.NewFileSet(), map[string]*types.Package{})
	if err != nil {
		t.Fatal(err)
	}
	return public
}

func write(t *testing.T, public []*types.Package) {
	t.Helper()
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	noPositions := token.NewFileSet() // they would name the recording machine's folders
	if err := gcexportdata.WriteBundle(zipped, noPositions, public); err != nil {
		t.Fatal(err)
	}
	if err := zipped.Close(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(listing, data.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
}
