package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/service"
)

const defaultBrokerListen = "127.0.0.1:9092"

func newRunCommand() *cobra.Command {
	var flags settingsFlags
	var brokerListen string
	command := &cobra.Command{
		Use:   "run",
		Short: "Run the service",
		Long: `Run reads events from Kafka, learns from them, publishes predictions and scores, and serves the
HTTP API, the metrics and the dashboard. Instances with the same settings share the partitions.

Without kafka.brokers it starts an embedded broker, and without redis it keeps its state in a
file; both are in --data-dir. On Ctrl-C or SIGTERM it commits what it has learned and exits.
On SIGHUP it reads the settings file again, and changes models and sources in place.`,
		Example: `  weighvane run
  weighvane run --config weighvane.yaml
  weighvane run --listen 127.0.0.1:8081 --broker-listen 127.0.0.1:9093 --data-dir other`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := flags.options(command)
			if err != nil {
				return err
			}
			flags.warnOfUnreadSettings(command)
			if command.Flags().Changed("broker-listen") && !options.Settings.Kafka.Embedded() {
				options.Logger.Warn("--broker-listen has no effect, because the settings name brokers")
			}
			// A first try should work beside the user's own Kafka. With settings, producers may rely on the port.
			if flags.path() == "" && !command.Flags().Changed("broker-listen") && options.Settings.Kafka.Embedded() {
				brokerListen = service.OrFreePort(defaultBrokerListen)
				if brokerListen != defaultBrokerListen {
					options.Logger.Warn(defaultBrokerListen+" is taken, so the embedded broker takes a free port",
						"remedy", "if a Kafka is there and you meant to use it, give --brokers "+defaultBrokerListen)
				}
			}
			ctx, stop := untilSignal(command)
			defer stop()
			options.Memory = service.GovernMemory(ctx, options.Settings)
			if flags.path() != "" {
				options.Load = flags.load
			}
			// A signal that comes during the start waits here, and does not end the process.
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			defer signal.Stop(hangups)
			instance, err := service.Open(options, brokerListen, buildVersion())
			if err != nil {
				return err
			}
			defer instance.Close()
			go reloadOnSignal(ctx, instance, hangups)
			return instance.Run(ctx)
		},
	}
	flags.addConnection(command)
	command.Flags().StringVar(&flags.overrides.Listen, "listen", "", "HTTP `address`, in place of http.listen (default 127.0.0.1:8080)")
	command.Flags().StringVar(&brokerListen, "broker-listen", defaultBrokerListen, "loopback `address` of the embedded broker")
	return command
}

func reloadOnSignal(ctx context.Context, instance *service.Service, signals <-chan os.Signal) {
	for {
		select {
		case <-signals:
			_, _ = instance.Reload(ctx) // it logs the result
		case <-ctx.Done():
			return
		}
	}
}
