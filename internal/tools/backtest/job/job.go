// Package job runs a backtest from a file to its outputs.
package job

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/backtest"
	"github.com/weighvane/weighvane/internal/tools/backtest/report"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// Job is a backtest with the paths that it reads and writes. Only Input is required.
type Job struct {
	backtest.Options
	// Input may be "-". Settings is named only so that it is never overwritten.
	Input, Settings string
	Out, Report     string
	JSON            bool
}

// Run prints the result and writes the files. Misuse gives an [*model.SettingError].
func (j Job) Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error {
	if err := j.checkPaths(stdin); err != nil {
		return err
	}
	in, err := table.Open(j.Input, stdin)
	if err != nil {
		return err
	}
	defer in.Close()
	for flag, path := range map[string]string{"out": j.Out, "report": j.Report} {
		if in.Holds(path) {
			return &model.SettingError{Path: []string{flag}, Reason: path + beingRead}
		}
	}
	// The files are made first, so that a wrong path does not waste a long run.
	var predictions, page *outFile
	if j.Out != "" {
		if predictions, err = create(j.Out); err != nil {
			return err
		}
		defer predictions.discard()
		j.Predictions = predictions
	}
	if j.Report != "" {
		if page, err = create(j.Report); err != nil {
			return err
		}
		defer page.discard()
		j.Traced = true
	}

	stop := showProgress(in, stderr)
	result, err := backtest.Run(ctx, in, j.Options)
	stop()
	if err == nil && predictions != nil {
		err = predictions.keep()
	}
	if err == nil && page != nil {
		if err = report.Page(page, result, filepath.Base(in.Name)); err == nil {
			err = page.keep()
		}
	}
	switch {
	case err != nil:
		return err
	case j.JSON:
		return report.JSON(stdout, result)
	}
	return report.Text(stdout, result)
}

const beingRead = " is being read, and would be overwritten: name another file"

func (j *Job) checkPaths(stdin io.Reader) error {
	input := j.Input
	if file, ok := stdin.(*os.File); ok && input == "-" {
		input = file.Name()
	}
	for _, output := range []struct{ flag, path, other string }{{"out", j.Out, j.Report}, {"report", j.Report, j.Out}} {
		var reason string
		switch {
		case output.path == "":
			continue
		case output.path == "-":
			reason = "needs the name of a file: standard output carries the result"
		case samePlace(output.path, input) || samePlace(output.path, j.Settings) || samePlace(output.path, j.Table.Outcomes):
			reason = output.path + beingRead
		case samePlace(output.path, output.other):
			reason = "--out and --report need different files"
		default:
			continue
		}
		return &model.SettingError{Path: []string{output.flag}, Reason: reason}
	}
	return nil
}
