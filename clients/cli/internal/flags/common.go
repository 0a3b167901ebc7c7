// Package flags has the flags that commands share. Each group is a small type that
// registers its flags and gives a request its part.
package flags

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/host"
)

// Common is the flags of every command that talks to an inventory.
type Common struct {
	Input
	Source Source

	cmd    *cobra.Command
	format string
	strict bool
}

// Ask is the work of a command.
type Ask func(ctx context.Context, args []string) (*answer.Answer, error)

// Register adds the flags, and makes the command ask and then finish with the answer.
// ownFormats are its output formats besides table and json.
func (c *Common) Register(cmd *cobra.Command, h *host.Host, ask Ask, ownFormats ...answer.Format) {
	c.cmd, c.Host = cmd, h
	formats := []string{string(answer.Table), string(answer.JSON)}
	for _, format := range ownFormats {
		formats = append(formats, string(format))
	}
	c.Source.register(cmd, h)
	cmd.Flags().StringVarP(&c.Namespace, "namespace", "n", "", "the `NAMESPACE` of objects that name none (default \"default\")")
	cmd.Flags().StringVarP(&c.format, "output", "o", string(answer.Table), "the output `FORMAT`: "+strings.Join(formats, ", "))
	Must(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))

	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !slices.Contains(formats, c.format) {
			return fmt.Errorf("unknown output format %q: use one of %s", c.format, strings.Join(formats, ", "))
		}
		return c.defaultNamespace()
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		found, err := ask(cmd.Context(), args)
		if err == nil {
			found.Strict = found.Strict || c.strict
			err = answer.Finish(h, answer.Format(c.format), found)
		}
		closeErr := c.Source.close()
		return cmp.Or(c.Source.Advise(err), closeErr)
	}
}

// Given reports whether any of the flags is on the command line.
func (c *Common) Given(names ...string) bool {
	return slices.ContainsFunc(names, c.cmd.Flags().Changed)
}

// DescribeNamespace gives -n the help of a command in which it means something else.
func (c *Common) DescribeNamespace(usage string) { c.cmd.Flags().Lookup("namespace").Usage = usage }

// IgnoreNamespace is for a command that accepts -n only because scripts pass it.
func (c *Common) IgnoreNamespace() {
	c.DescribeNamespace("a `NAMESPACE` is accepted, and has no effect on this command")
}

// defaultNamespace lets a context's namespace stand for -n, as kubectl does, unless
// the command is asked about all namespaces.
func (c *Common) defaultNamespace() (err error) {
	if c.Source.ReadsCluster() && !c.Given("namespace", "all-namespaces", "pending") {
		c.Namespace, err = c.Host.Namespace(c.Source.cluster)
	}
	return err
}

// Must is for errors that only a misspelt flag name can cause.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}
