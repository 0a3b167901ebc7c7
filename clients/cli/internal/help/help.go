// Package help lays out a command's help: a question has forty flags, of which a
// handful are its own.
package help

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A Heading is a part of a command's list of flags.
type Heading string

// A flag that is not added under another is under Own.
const (
	Own       Heading = "Flags"
	Access    Heading = "Access control"
	Replicas  Heading = "Replicas"
	Changes   Heading = "Changes to suppose"
	Planned   Heading = "Planned objects"
	Past      Heading = "The past"
	Scheduler Heading = "The scheduler"
	Verdict   Heading = "What is not judged"
	Source    Heading = "Where to ask"
)

// Headings has them in the order of the help.
var Headings = []Heading{Own, Access, Replicas, Changes, Planned, Past, Scheduler, Verdict, Source}

const headingKey = "berth-heading"

// Add gives a command the flags that register makes, under the heading.
func (h Heading) Add(cmd *cobra.Command, register func(*pflag.FlagSet)) {
	var flags pflag.FlagSet
	register(&flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		_ = flags.SetAnnotation(flag.Name, headingKey, []string{string(h)}) // fails only for a flag that is not there
		cmd.Flags().AddFlag(flag)
	})
}

// FlagsOf returns a command's flags under the heading.
func (h Heading) FlagsOf(cmd *cobra.Command) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		under := flag.Annotations[headingKey]
		if slices.Contains(under, string(h)) || under == nil && h == Own {
			flags.AddFlag(flag)
		}
	})
	return flags
}

// Usage is cobra's usage, but with flags under their headings.
func Usage(cmd *cobra.Command) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	for _, group := range append(slices.Clip(cmd.Groups()), &cobra.Group{Title: "Commands:"}) {
		title := "\n" + group.Title + "\n"
		for _, sub := range cmd.Commands() {
			if sub.GroupID == group.ID && sub.IsAvailableCommand() {
				fmt.Fprintf(&text, "%s  %-*s  %s\n", title, sub.NamePadding(), sub.Name(), sub.Short)
				title = ""
			}
		}
	}
	for _, h := range Headings {
		flags := h.FlagsOf(cmd)
		if flags.HasAvailableFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", h, strings.ReplaceAll(flags.FlagUsages(), " (default [])", "")) // which pflag says of an empty map
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}
