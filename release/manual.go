package main

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"loadcell/internal/cli"
)

type completions struct{ bash, zsh, fish, powerShell []byte }

// newCompletions returns the scripts that `loadcell completion` prints.
func newCompletions() (completions, error) {
	root := cli.Commands()
	var bash, zsh, fish, powerShell bytes.Buffer
	err := cmp.Or(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh),
		root.GenFishCompletion(&fish, true), root.GenPowerShellCompletionWithDesc(&powerShell))
	return completions{bash.Bytes(), zsh.Bytes(), fish.Bytes(), powerShell.Bytes()}, err
}

// manPages returns a page for loadcell and one for each of its commands.
func manPages(version string, date time.Time) (tree, error) {
	root := cli.Commands()
	root.DisableAutoGenTag = true
	root.InitDefaultVersionFlag()
	root.Long += "\n\nCommands, each with a page of its own:\n"
	commands := listedCommands(root)
	for _, cmd := range commands[1:] {
		root.Long += "\n  " + cmd.CommandPath() + ": " + cmd.Short
	}
	pages := tree{}
	for _, cmd := range commands {
		escapeHelp(cmd)
		var page bytes.Buffer
		header := &doc.GenManHeader{Date: &date, Source: "loadcell " + version, Manual: "loadcell manual"}
		if err := doc.GenMan(cmd, header, &page); err != nil {
			return nil, err
		}
		pages[strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"] = regular(page.Bytes())
	}
	return pages, nil
}

// listedCommands returns a command and those below it that its help lists.
func listedCommands(cmd *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			commands = append(commands, listedCommands(child)...)
		}
	}
	return commands
}

var (
	markdownSyntax = regexp.MustCompile("[\\\\`*_<>\\[\\]~|&#]")
	listItem       = regexp.MustCompile(`(?m)^  (\S)`)
)

// escapeHelp makes a command's help survive cobra's generator, which reads it
// as Markdown: it would drop <time> as HTML, and run the items of a list together.
func escapeHelp(cmd *cobra.Command) {
	escape := func(text string) string { return markdownSyntax.ReplaceAllString(text, `\$0`) }
	cmd.Use, cmd.Short = escape(cmd.Use), escape(cmd.Short)
	cmd.Long = listItem.ReplaceAllString(escape(cmd.Long), "\n$1")
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		flag.Usage = escape(usage)
	})
}
