package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weighvane/weighvane/internal/config"
)

// usualSettings is what the manual and the backtest call a settings file.
const usualSettings = "weighvane.yaml"

// noArguments refuses any argument. The likeliest is a settings file without its flag.
func noArguments(command *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(args[0])):
		return usageErrorf("give the settings as --config %s", args[0])
	}
	return usageErrorf("%s takes only flags, not %q", command.Name(), args[0])
}

// needSubcommand is the action of a command that only groups others.
func needSubcommand(command *cobra.Command, _ []string) error {
	var names []string
	for _, child := range command.Commands() {
		names = append(names, child.Name())
	}
	return usageErrorf("give one of %s", strings.Join(names, ", "))
}

// refuseUnknownTopics makes cobra's own commands fail on a wrong argument, as ours do.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "completion":
			command.Args, command.RunE = cobra.ArbitraryArgs, needSubcommand
		case "help":
			command.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		}
	}
}

// suggestFlag adds to the error about an unknown flag the one that was probably meant.
func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	meant := config.Nearest(unknown.GetSpecifiedName(), names)
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, unknown.GetSpecifiedName()) }); i >= 0 {
		meant = names[i]
	}
	if meant == "" {
		return err
	}
	return fmt.Errorf("%w: did you mean --%s?", err, meant)
}

// warnOfUnreadSettings is for commands that would otherwise go on with the defaults in silence.
func (f *settingsFlags) warnOfUnreadSettings(command *cobra.Command) {
	if _, err := os.Stat(usualSettings); err == nil && f.path() == "" {
		fmt.Fprintf(command.ErrOrStderr(), "Using the default settings. To use the file that is here, add --config %s.\n", usualSettings)
	}
}
