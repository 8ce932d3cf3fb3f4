// Package feed turns users' files into events: JSON Lines as they are, and tables with the same events as the backtest.
package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/table"
	"github.com/weighvane/weighvane/internal/tools/timeline"
)

// Options says what to add to the events, and how to read a table.
type Options struct {
	Models model.Models
	// Model and Key are for events that name none.
	Model, Key string
	Quiet      bool
	Table      table.ForecastOptions
	Timing     timeline.Timing
	// Warn, if set, is told what is valid in a table but seldom meant.
	Warn func(warning string)
}

// Send takes events, each with the line it came from. They are valid only during the call.
type Send func(events []replay.Line) error

// Read hands the input's events to send, in batches that end where the input pauses.
func Read(ctx context.Context, in *table.Input, options Options, send Send) error {
	if options.Model != "" {
		if err := CheckModel(options.Models, options.Model); err != nil {
			return err
		}
	}
	first := in.FirstLine()
	switch {
	case in.IsFolder:
	case first == "{" || strings.HasPrefix(first, "[") && in.IsJSON():
		return fmt.Errorf("%s: JSON must have one whole event on each line; `jq -c .` (or `jq -c '.[]'` for a list) writes that", in.Name)
	case replay.IsRecord([]byte(first)):
		return fmt.Errorf("%s holds records of `weighvane tail --events`, which are for replay; `jq -r .event` takes their events out", in.Name)
	case first == "" || in.IsJSON() || isNumber(first):
		return readLines(in, options, send)
	}
	return readTable(ctx, in, options, send)
}

// isNumber leaves out quoted numbers, since a table's header may be quoted too.
func isNumber(line string) bool { return json.Valid([]byte(line)) && line[0] != '"' }

// CheckModel returns an error unless name, given as --model, is one of the models.
func CheckModel(models model.Models, name string) error {
	if _, known := models[name]; !known {
		return fmt.Errorf("--model %q is not one of %s: check the name, or give the service's --config",
			name, strings.Join(slices.Sorted(maps.Keys(models)), ", "))
	}
	return nil
}
