package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weighvane/weighvane/internal/tools/demo"
)

func newDemoCommand() *cobra.Command {
	var options demo.Options
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch the whole service work on real data",
		Long: `Demo starts the service with its embedded broker and store in a temporary directory, and streams
ten years of US unemployment figures (U.S. Bureau of Labor Statistics) and a simulated A/B test
through it. It prints the dashboard's address, predictions, weights and errors, and leaves
nothing behind.`,
		Example: `  weighvane demo
  weighvane demo --pace 0 --stay=false    # only the results`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Pace < 0 {
				return usageErrorf("--pace cannot be negative")
			}
			if !command.Flags().Changed("stay") {
				options.Stay = term.IsTerminal(int(os.Stdout.Fd()))
			}
			options.Version, options.Output, options.Logs = buildVersion(), command.OutOrStdout(), command.ErrOrStderr()
			ctx, stop := untilSignal(command)
			defer stop()
			// A closed terminal or pipe would otherwise end the program before it has cleaned up.
			ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGPIPE)
			defer stop()
			return demo.Run(ctx, options)
		},
	}
	command.Flags().StringVar(&options.Listen, "listen", "", "HTTP `address` (default 127.0.0.1:8080, or a free port if that is taken)")
	command.Flags().DurationVar(&options.Pace, "pace", demo.DefaultPace, "`time` given to each month of data")
	command.Flags().BoolVar(&options.Stay, "stay", false, "keep serving until Ctrl-C (the default on a terminal)")
	return command
}
