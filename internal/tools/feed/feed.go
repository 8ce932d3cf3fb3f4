// Package feed turns users' files into events: JSON Lines as they are, and tables row by row.
package feed

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// Options says what to add to the events, and how to read a table.
type Options struct {
	Models engine.Models
	// Model and Key are for events that name none.
	Model, Key string
	Quiet      bool
	Table      table.ForecastOptions
}

// Send takes events, each with the line it came from. They are valid only during the call.
type Send func(events []replay.Line) error

// Read hands the input's events to send, in batches that end where the input pauses.
func Read(input *table.Input, options Options, send Send) error {
	if options.Model != "" {
		if err := CheckModel(options.Models, options.Model); err != nil {
			return err
		}
	}
	first := input.FirstLine()
	switch {
	case first == "{" || strings.HasPrefix(first, "[") && input.IsJSON():
		return fmt.Errorf("%s: JSON must have one whole event on each line; `jq -c .` (or `jq -c '.[]'` for a list) writes that", input.Name)
	case replay.IsRecord([]byte(first)):
		return fmt.Errorf("%s holds records of `weighvane tail --events`, which are for replay; `jq -r .event` takes their events out", input.Name)
	case first == "" || input.IsJSON() || isNumber(first):
		return readLines(input, options, send)
	}
	return readTable(input, options, send)
}

// isNumber leaves out quoted numbers, since a table's header may be quoted too.
func isNumber(line string) bool { return json.Valid([]byte(line)) && line[0] != '"' }

// CheckModel returns an error unless name, given as --model, is one of the models.
func CheckModel(models engine.Models, name string) error {
	if _, known := models[name]; !known {
		return fmt.Errorf("--model %q is not one of %s: check the name, or give the service's --config",
			name, strings.Join(slices.Sorted(maps.Keys(models)), ", "))
	}
	return nil
}
