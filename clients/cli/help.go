package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A heading is a part of a command's list of flags.
type heading string

const (
	ownFlags       heading = "Flags"
	accessHeading  heading = "Access control"
	replicaHeading heading = "Replicas"
	changesHeading heading = "Changes to suppose"
	plannedHeading heading = "Planned objects"
	pastHeading    heading = "The past"
	profileHeading heading = "The scheduler"
	sourceHeading  heading = "Where to ask"
)

var headings = []heading{ownFlags, accessHeading, replicaHeading, changesHeading, plannedHeading, pastHeading, profileHeading, sourceHeading}

const headingKey = "berth-heading"

// over puts the flags that add gives a command under the heading.
func (h heading) over(cmd *cobra.Command, add func(*pflag.FlagSet)) {
	var flags pflag.FlagSet
	add(&flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		must(flags.SetAnnotation(flag.Name, headingKey, []string{string(h)}))
		cmd.Flags().AddFlag(flag)
	})
}

func (h heading) flagsOf(cmd *cobra.Command) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if under := flag.Annotations[headingKey]; slices.Contains(under, string(h)) || under == nil && h == ownFlags {
			flags.AddFlag(flag)
		}
	})
	return flags
}

// addGroup adds commands that the help lists together.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// printUsage is cobra's usage, but with flags under their headings: a question has
// forty, of which a handful are its own.
func printUsage(cmd *cobra.Command) error {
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
	for _, h := range headings {
		if flags := h.flagsOf(cmd); flags.HasAvailableFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", h, flags.FlagUsages())
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}
