package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berthproject/berth/clients/cli/internal/commands"
	"github.com/berthproject/berth/clients/expander"
	"github.com/berthproject/berth/clients/extender"
)

const (
	releasedPath   = "testdata/released.txt"
	releasedHeader = `# The released commands and flags. Scripts depend on each line, so none may change or go.
# At a release, add the new ones: go test ./clients/cli -run Released -record-released
`
)

var recordReleased = flag.Bool("record-released", false, "add the new commands and flags to "+releasedPath)

func TestReleasedCommandsAndFlagsAreKept(t *testing.T) {
	root := newRoot()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	now := slices.Concat(listing(root), listing(extender.Command()), listing(expander.Command()))

	released, err := os.ReadFile(releasedPath)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(released)) {
		line = strings.TrimSpace(line)
		if !strings.HasPrefix(line, "#") && !slices.Contains(now, line) {
			t.Errorf("lost or changed: %s", line)
		}
	}
	if *recordReleased && !t.Failed() {
		if err := os.WriteFile(releasedPath, []byte(releasedHeader+strings.Join(now, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// listing has a line for each thing that a script can rely on, so that an addition,
// such as a shorthand for an old flag, changes no line.
func listing(cmd *cobra.Command) []string {
	path := cmd.CommandPath()
	lines := []string{path}
	for _, alias := range cmd.Aliases {
		lines = append(lines, path+" is also "+alias)
	}
	describe := func(f *pflag.Flag) {
		lines = append(lines, fmt.Sprintf("%s --%s %s, default %q", path, f.Name, f.Value.Type(), f.DefValue))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s --%s is also -%s", path, f.Name, f.Shorthand))
		}
	}
	cmd.LocalFlags().VisitAll(describe)
	cmd.InheritedFlags().VisitAll(describe)
	for _, sub := range cmd.Commands() {
		lines = append(lines, listing(sub)...)
	}
	return lines
}

func newRoot() *cobra.Command { return commands.Root(App{}.host()) }
