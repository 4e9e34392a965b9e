package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

func cliPage(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, notice+"# CLI reference\n\n%s.\n\n", "internal/cli", root.Short)
	page.WriteString("`perch` exits with 0 on success, 1 on a refusal or failure, and 2 on wrong usage. " +
		"Results go to standard output, and all else to standard error.\n")

	commands := commandsBelow(root)
	page.WriteString(header("Command", "Does"))
	for _, command := range commands {
		path := command.CommandPath()
		page.WriteString(row(fmt.Sprintf("[`%s`](#%s)", path, strings.ReplaceAll(path, " ", "-")), command.Short))
	}
	// These are the same on every command that reaches a cluster, so they are listed once.
	connection := map[string]*pflag.Flag{}
	for _, command := range commands {
		writeCommand(&page, command, connection)
	}
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, flag := range connection {
		shared.AddFlag(flag)
	}
	page.WriteString("\n## Connection flags\n\nAs in `oc` and `kubectl`.\n")
	writeFlags(&page, shared)
	return page.String()
}

func commandsBelow(parent *cobra.Command) (all []*cobra.Command) {
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			all = slices.Concat(all, []*cobra.Command{command}, commandsBelow(command))
		}
	}
	return all
}

func writeCommand(page *strings.Builder, command *cobra.Command, connection map[string]*pflag.Flag) {
	about := command.Long
	if about == "" {
		about = command.Short + "."
	}
	example := strings.ReplaceAll("\n"+command.Example, "\n  ", "\n")
	fmt.Fprintf(page, "\n## %s\n\n`%s`\n\n%s\n\n```sh%s\n```\n", command.CommandPath(), command.UseLine(), prose(about), example)

	standard, own := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&clientcmd.ConfigOverrides{}, standard, clientcmd.RecommendedConfigOverrideFlags(""))
	ours := []string{"kubeconfig", "namespace"} // Perch defines these two itself.
	connects := false
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if standardFlag := standard.Lookup(flag.Name); slices.Contains(ours, flag.Name) || standardFlag != nil && standardFlag.Usage == flag.Usage {
			connection[flag.Name], connects = flag, true
		} else {
			own.AddFlag(flag)
		}
	})
	writeFlags(page, own)
	if connects {
		page.WriteString("\nIt also takes the [connection flags](#connection-flags).\n")
	}
}

func writeFlags(page *strings.Builder, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	page.WriteString(header("Flag", "Default", "Meaning"))
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		name, preset := strings.TrimSpace("--"+flag.Name+" "+value), flag.DefValue
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if preset == "false" || preset == "[]" {
			preset = ""
		}
		page.WriteString(row(code(name), code(preset), usage))
	})
}
