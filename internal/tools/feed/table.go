package feed

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/table"
)

const batchBytes = 256 << 10

func readTable(input *table.Input, options Options, send Send) error {
	if len(options.Models) == 1 {
		options.Model = slices.Collect(maps.Keys(options.Models))[0]
	}
	options.Table.Labels = options.Models[options.Model].Loss == "zero_one"
	forecasts, err := table.NewForecasts(input, options.Table)
	if err != nil {
		return err
	}
	writer, err := newRowWriter(forecasts, options)
	if err != nil {
		return fmt.Errorf("%s: %w", input.Name, err)
	}
	var batch []replay.Line
	var text []byte
	for row := forecasts.Next(); row != nil; row = forecasts.Next() {
		start := len(text)
		if text = writer.appendEvent(text, row); len(text) > start {
			batch = append(batch, replay.Line{Number: row.Line, Text: text[start:]})
		}
		if len(text) >= batchBytes {
			if err := send(batch); err != nil {
				return err
			}
			batch, text = batch[:0], text[:0]
		}
	}
	return cmp.Or(send(batch), forecasts.Err())
}

// rowWriter writes a table's rounds as the events of one model.
type rowWriter struct {
	Options
	// experts holds quoted names, and opening each field's comma, quoted name and colon.
	experts [][]byte
	opening map[string]string
	// levels is the length of each forecast's list, or 0 for a plain number.
	levels int
}

func newRowWriter(forecasts *table.Forecasts, options Options) (w *rowWriter, err error) {
	if options.Model == "" {
		if options.Model, err = modelFor(forecasts, options.Models); err != nil {
			return nil, err
		}
	}
	model := options.Models[options.Model]
	if err := checkFit(forecasts, options.Model, &model); err != nil {
		return nil, err
	}
	w = &rowWriter{Options: options, opening: map[string]string{}, levels: len(model.Quantiles)}
	for _, field := range writtenFields {
		w.opening[field] = "," + string(quote(layoutOf(model)(field))) + ":"
	}
	for _, name := range forecasts.Experts {
		w.experts = append(w.experts, quote(name))
	}
	return w, nil
}

var writtenFields = []string{"type", "key", "advice", "value", "quiet"}

// layoutOf returns the names under which a model reads the fields of an event that we write. Ours
// serve unless its setting fields uses one of them, as the decoder then takes the event for one
// in that layout.
func layoutOf(model engine.Model) func(field string) string {
	clashes := slices.ContainsFunc(slices.Collect(maps.Values(model.Fields)), func(path string) bool {
		first, _, _ := strings.Cut(path, ".")
		return slices.Contains(writtenFields, first)
	})
	return func(field string) string {
		if clashes {
			return cmp.Or(model.Fields[field], field)
		}
		return field
	}
}

// modelFor returns the model whose kind suits the table: the only such one, or default.
func modelFor(forecasts *table.Forecasts, models engine.Models) (string, error) {
	kind := engine.Series
	if len(forecasts.Experts) > 0 {
		kind = engine.Ensemble
	}
	names := slices.Sorted(maps.Keys(models))
	suited := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return models[name].Kind != kind })
	if slices.Contains(suited, "default") {
		suited = []string{"default"}
	}
	if len(suited) != 1 || models[suited[0]].Loss == "zero_one" {
		return "", fmt.Errorf("say which model the table is for with --model: %s", strings.Join(names, ", "))
	}
	return suited[0], nil
}

func checkFit(forecasts *table.Forecasts, name string, model *engine.Model) error {
	levels := model.Quantiles
	if model.Tau != nil && forecasts.Taus != nil {
		levels = []float64{*model.Tau}
	}
	switch hasExperts := len(forecasts.Experts) > 0; {
	case model.Kind == engine.Bandit:
		return fmt.Errorf("model %s is a bandit, which takes decisions and rewards as JSON Lines, not a table", name)
	case model.Kind == engine.Series && hasExperts:
		return fmt.Errorf("model %s is a series, which takes only outcomes: choose an ensemble with --model, or add --ignore %q",
			name, strings.Join(forecasts.Experts, ","))
	case model.Kind == engine.Ensemble && !hasExperts && len(model.Experts) == 0:
		return fmt.Errorf("model %s is an ensemble, but the table has no column of forecasts: choose a series with --model", name)
	case hasExperts && !slices.Equal(forecasts.Taus, levels):
		return fmt.Errorf("the table's tau column has the levels %v, but model %s has quantiles: %v", forecasts.Taus, name, levels)
	}
	return nil
}

// appendEvent asks for a prediction where a row has forecasts but no outcome yet. It adds nothing
// for a row from which nothing can be learned or published.
func (w *rowWriter) appendEvent(text []byte, row *table.Round) []byte {
	settled := row.OutcomeLabel != "" || !math.IsNaN(row.Outcome)
	if !settled && (len(w.experts) == 0 || w.Quiet) {
		return text
	}
	text = append(append(text, `{"model":`...), quote(w.Model)...)
	if !settled {
		text = append(append(text, w.opening["type"]...), `"predict"`...)
	}
	if key := cmp.Or(row.Key, w.Key); key != "" {
		text = append(append(text, w.opening["key"]...), quote(key)...)
	}
	if len(w.experts) > 0 {
		text = append(append(text, w.opening["advice"]...), '{')
		for i, name := range w.experts {
			text = append(w.appendForecast(append(append(text, name...), ':'), row, i), ',')
		}
		text[len(text)-1] = '}'
	}
	if settled && w.Table.Labels {
		text = appendLabel(append(text, w.opening["value"]...), row.OutcomeLabel)
	} else if settled {
		text = appendNumber(append(text, w.opening["value"]...), row.Outcome)
	}
	if w.Quiet {
		text = append(append(text, w.opening["quiet"]...), "true"...)
	}
	return append(text, '}')
}

func (w *rowWriter) appendForecast(text []byte, row *table.Round, expert int) []byte {
	if w.Table.Labels {
		return appendLabel(text, row.Labels[expert])
	}
	forecast := row.Advice[expert*max(w.levels, 1):]
	if w.levels == 0 || math.IsNaN(forecast[0]) {
		return appendNumber(text, forecast[0])
	}
	text = append(text, '[')
	for _, quantile := range forecast[:w.levels] {
		text = append(appendNumber(text, quantile), ',')
	}
	text[len(text)-1] = ']'
	return text
}

func appendNumber(text []byte, number float64) []byte {
	if math.IsNaN(number) {
		return append(text, "null"...)
	}
	return jsontext.AppendFloat(text, number, 64)
}

func appendLabel(text []byte, label string) []byte {
	if label == "" {
		return append(text, "null"...)
	}
	return append(text, quote(label)...)
}
