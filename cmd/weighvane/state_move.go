package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/state"
)

func newExportCommand() *cobra.Command {
	var flags settingsFlags
	command := &cobra.Command{
		Use:   "export FILE|-",
		Short: "Write all that was learned to a file",
		Long: `Export writes every partition's state and offset to one file, with a checksum. It needs no Kafka.
It fails if a partition changes while it is read, so stop a busy service first.`,
		Example: "  weighvane state export --config weighvane.yaml learned.state",
		Args:    oneFile,
		RunE: func(command *cobra.Command, args []string) error {
			return flags.readStore(command, func(ctx context.Context, store state.Store) error {
				var report repair.Report
				var err error
				out := command.OutOrStdout()
				if args[0] == "-" {
					report, err = repair.Export(ctx, store, out)
					out = command.ErrOrStderr()
				} else {
					report, err = exportFile(ctx, store, args[0])
				}
				if err == nil {
					_, err = fmt.Fprintln(out, report)
				}
				return err
			})
		},
	}
	flags.addConnection(command)
	return command
}

// exportFile puts the file in place only once it is whole, so a failure leaves an earlier one alone.
func exportFile(ctx context.Context, store state.Store, path string) (repair.Report, error) {
	if found, err := os.Stat(path); err == nil && !found.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file; give a file's name, or - for standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	report, err := repair.Export(ctx, store, file)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	return report, os.Rename(file.Name(), path)
}

func newImportCommand() *cobra.Command {
	var flags settingsFlags
	var replace bool
	var from fromFlag
	command := &cobra.Command{
		Use:   "import FILE|-",
		Short: "Load an exported file, moving keys to their partitions",
		Long: `Import checks the whole file, then makes it the stored state. If the events topic has another number
of partitions, or kafka.partitioner has changed, each key moves to where it now belongs.

On the topic that the file was learned from, each partition goes on where the file ends.
Any other topic that has records needs --from.`,
		Example: `  weighvane state import --config production.yaml learned.state
  weighvane state import --replace learned.state`,
		Args: oneFile,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := untilSignal(command)
			defer stop()
			input := command.InOrStdin()
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				input = file
			}
			archive, err := repair.ReadArchive(ctx, input)
			if err != nil {
				return fmt.Errorf("%s: %w. Nothing was changed", args[0], err)
			}
			defer archive.Close()
			return flags.rewriteStore(ctx, command, rewrite{replace, true, func(ctx context.Context, d *repair.Deployment) (repair.Report, error) {
				return d.Import(ctx, archive, replace, from.From)
			}})
		},
	}
	flags.addConnection(command)
	command.Flags().BoolVar(&replace, "replace", false, "overwrite the state that the store has")
	from.add(command, "where to go on in a topic that the file was not learned from")
	return command
}
