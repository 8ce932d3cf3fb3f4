package feed

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/table"
	"github.com/weighvane/weighvane/internal/tools/timeline"
)

const batchBytes = 256 << 10

func readTable(ctx context.Context, in *table.Input, options Options, send Send) error {
	if len(options.Models) == 1 {
		options.Model = slices.Collect(maps.Keys(options.Models))[0]
	}
	forecasts, err := timeline.ReadForecasts(in, options.Table, options.Models[options.Model].Loss)
	if err != nil {
		return err
	}
	s, err := newRowSender(forecasts, options, send)
	if err != nil {
		return fmt.Errorf("%s: %w", in.Name, err)
	}
	events, err := timeline.New(forecasts, timeline.Options{
		Timing: options.Timing, Model: s.model, Key: options.Key, NoOutcomes: model.LossNamed(options.Models[s.model].Loss).PriceRatios,
	})
	if err != nil {
		return err
	}
	s.opensRounds = len(forecasts.Experts) > 0 && (!options.Quiet || events.HasHorizons())
	for part, err := range events.Parts(ctx) {
		if err == nil {
			err = part(s)
		}
		if err != nil {
			return cmp.Or(s.flush(), err)
		}
	}
	for _, warning := range append(events.Warnings(), s.warnings()...) {
		if options.Warn != nil {
			options.Warn(warning)
		}
	}
	return s.flush()
}

// rowSender sends a table's events in batches.
type rowSender struct {
	*eventWriter
	send Send
	// opensRounds says whether a row with no outcome yet is asked for its prediction. A quiet one matters
	// only with horizons, where its outcome can be sent later under its time.
	opensRounds bool
	// leftOut counts the rows whose horizon is below 0.
	leftOut int
	// settle is the model's, and settling counts the outcomes that have an id, and so wait that long.
	settle   model.Duration
	settling int

	batch []replay.Line
	text  []byte
}

func newRowSender(forecasts *table.Forecasts, options Options, send Send) (s *rowSender, err error) {
	if options.Model == "" {
		options.Model, err = modelFor(forecasts, options.Models)
		if err != nil {
			return nil, err
		}
	}
	settings := options.Models[options.Model]
	if err := checkFit(forecasts, options.Model, &settings); err != nil {
		return nil, err
	}
	writer, err := newEventWriter(options, len(settings.Quantiles) > 0)
	return &rowSender{eventWriter: writer, send: send, settle: settings.Settle}, err
}

func (s *rowSender) Forecast(row *timeline.Row, event *engine.Event) error {
	if event == nil {
		s.leftOut++
		return nil
	}
	if !row.Known && !s.opensRounds {
		return nil
	}
	return s.add(row.Line, event)
}

func (s *rowSender) Outcome(_ []int, line int, event *engine.Event) error {
	if event == nil {
		return nil
	}
	return s.add(line, event)
}

func (s *rowSender) add(line int, event *engine.Event) error {
	text, err := s.append(s.text, event)
	if err != nil {
		return err
	}
	if s.settle > 0 && event.Type == engine.OutcomeEvent && len(event.ID) > 0 {
		s.settling++
	}
	s.batch = append(s.batch, replay.Line{Number: line, Text: text[len(s.text):]})
	s.text = text
	if len(s.text) < batchBytes {
		return nil
	}
	return s.flush()
}

func (s *rowSender) flush() error {
	batch := s.batch
	s.batch, s.text = s.batch[:0], s.text[:0]
	return s.send(batch)
}

func (s *rowSender) warnings() (all []string) {
	if s.leftOut > 0 {
		all = append(all, fmt.Sprintf("rows whose horizon is below 0 were left out, since the service has no such learner: there are %d", s.leftOut))
	}
	if s.settling > 0 {
		all = append(all, fmt.Sprintf("model %s has settle, so it learns these outcomes only after %s, and will not have the backtest's weights: "+
			"to start warm, send history before you set settle", s.model, s.settle))
	}
	return all
}

// modelFor returns the model whose kind suits the table: the only such one, or the default.
func modelFor(forecasts *table.Forecasts, models model.Models) (string, error) {
	kind := timeline.KindFor(forecasts)
	names := slices.Sorted(maps.Keys(models))
	suited := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return models[name].Kind != kind })
	if fallback := models.Fallback(); slices.Contains(suited, fallback) {
		suited = []string{fallback}
	}
	if len(suited) != 1 || model.LossNamed(models[suited[0]].Loss).Labels {
		return "", fmt.Errorf("say which model the table is for with --model: %s", strings.Join(names, ", "))
	}
	return suited[0], nil
}

func checkFit(forecasts *table.Forecasts, name string, settings *model.Settings) error {
	levels := settings.Quantiles
	if settings.Tau != nil && forecasts.Taus != nil {
		levels = []float64{*settings.Tau}
	}
	traits, hasExperts := settings.Kind.Traits(), len(forecasts.Experts) > 0
	switch {
	case traits.Feedback == model.BanditFeedback:
		return fmt.Errorf("model %s is a bandit, which takes decisions and rewards as JSON Lines, not a table", name)
	case !traits.TakesAdvice && hasExperts:
		return fmt.Errorf("model %s is a series, which takes only outcomes: choose an ensemble with --model, or add --ignore %q",
			name, strings.Join(forecasts.Experts, ","))
	case traits.TakesAdvice && !hasExperts && len(settings.Experts) == 0:
		return fmt.Errorf("model %s is an ensemble, but the table has no column of forecasts: choose a series with --model", name)
	case hasExperts && !table.SameLevels(forecasts.Taus, levels):
		return fmt.Errorf("the table's tau column has the levels %v, but model %s has quantiles: %v", forecasts.Taus, name, levels)
	}
	return nil
}
