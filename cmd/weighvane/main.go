// Command weighvane learns from a stream how much to trust each of several experts, and publishes
// their combined prediction.
package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
)

// version is set by the linker for a release. Other builds report what Go recorded.
var version string

func main() { os.Exit(execute()) }

// execute runs the command line, and returns 0 on success, 1 on failure and 2 on misuse.
func execute() int {
	logging.Disable() // the Redis client would repeat, in a format of its own, errors that we log
	root := newRootCommand()
	refuseUnknownTopics(root)
	// Cobra refuses commands, flags and arguments before it calls a command's own function.
	started := false
	noteStart(root, &started)
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "weighvane:", err)
	if _, misused := errors.AsType[usageError](err); misused || !started {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return 2
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		fmt.Fprintln(os.Stderr, "Run 'weighvane check' with the same settings for the remedy.")
	}
	return 1
}

func noteStart(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*started = true
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		noteStart(child, started)
	}
}

// usageError is a mistake in the command line.
type usageError struct{ error }

// usageErrorf returns an error that ends the program with the exit code of misuse.
func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "weighvane",
		Short: "Prediction with expert advice on streams",
		Long: `weighvane learns from a stream how much to trust each of several experts, and publishes
their combined prediction. Events come from Kafka, weights are kept in Redis, and predictions
go back to Kafka. With no settings it brings its own broker and store.`,
		Example: `  weighvane demo                      # watch it work on real data
  seq 10 | weighvane replay -         # forecast a series of numbers
  weighvane backtest forecasts.csv    # see what it would gain on your forecasts
  weighvane run --config weighvane.yaml`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("weighvane {{.Version}}\n")
	root.SetFlagErrorFunc(suggestFlag)
	root.AddCommand(
		newDemoCommand(),
		newRunCommand(),
		newReplayCommand(),
		newBacktestCommand(),
		newSendCommand(),
		newTailCommand(),
		newControlCommand(),
		newEvaluateCommand(),
		newCheckCommand(),
		newStateCommand(),
	)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
