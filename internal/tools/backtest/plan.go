package backtest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/table"
	"github.com/weighvane/weighvane/internal/tools/timeline"
)

// plan is a backtest's options, fitted to its table.
type plan struct {
	Options
	source   *table.Forecasts
	timeline *timeline.Timeline
	loss     model.Loss
	traits   model.Traits
	// levels are the quantile levels that are forecast, if any.
	levels []float64
	// experts has every name, built-in ones too, in the engine's order.
	experts []string
	// shadows are the rules that are scored beside the live one, and unfit those that cannot be.
	shadows model.Shadows
	unfit   []Ranked
}

func settingErrorf(setting, format string, args ...any) error {
	return &model.SettingError{Path: []string{setting}, Reason: fmt.Sprintf(format, args...)}
}

func newPlan(source *table.Forecasts, options Options) (*plan, error) {
	p := &plan{Options: options, source: source, shadows: options.Model.Shadows}
	p.Name = cmp.Or(p.Name, "forecast")
	m := &p.Model
	m.Default, m.Sourced = false, false // they come from the rest of a settings file
	ranking := m.Rule == AllRules
	if ranking || m.Rule == "" {
		m.Rule = string(aggregator.Auto)
	}
	if err := cmp.Or(p.fitKind(), p.fitLoss(), p.check(*m), p.listExperts()); err != nil {
		return nil, err
	}
	if ranking {
		p.shadowAllRules()
	}
	var err error
	p.timeline, err = timeline.New(source, timeline.Options{Timing: p.Timing, Model: p.Name, NoOutcomes: p.loss.PriceRatios, SplitKeys: true})
	return p, err
}

// check is the engine's own, with the model's name taken off the path.
func (p *plan) check(m model.Settings) error {
	err := model.Models{p.Name: m}.Check()
	if wrong, ok := errors.AsType[*model.SettingError](err); ok && len(wrong.Path) > 1 {
		wrong.Path = wrong.Path[1:]
	} else if ok {
		wrong.Path = []string{"model"}
	}
	return err
}

func (p *plan) fitKind() error {
	m, columns := &p.Model, p.source.Experts
	if m.Kind == "" {
		m.Kind = timeline.KindFor(p.source)
	}
	p.traits = m.Kind.Traits()
	switch {
	case p.traits.Feedback == model.BanditFeedback:
		return settingErrorf("model", "%s is a bandit: score its logged decisions with weighvane evaluate", p.Name)
	case m.Classes != nil:
		return settingErrorf("model", "%s has classes, and a table's cell cannot hold their probabilities: use weighvane replay", p.Name)
	case !p.traits.TakesAdvice && len(columns) > 0:
		return settingErrorf("model", "%s is a series, which makes its own forecasts, but the table has a column %q: leave such columns out with --ignore", p.Name, columns[0])
	case p.traits.TakesAdvice && m.Horizons != nil:
		return settingErrorf("horizons", "is for a table of outcomes alone, which built-in experts forecast; "+
			"for forecasts that were made several steps ahead, use --cutoff-column, --horizon-column or --block")
	case p.traits.TakesAdvice && len(columns)+len(m.Experts) == 0:
		return settingErrorf("model", "%s is an ensemble, but the table has no column of forecasts", p.Name)
	}
	return nil
}

func (p *plan) fitLoss() error {
	m, taus := &p.Model, p.source.Taus
	switch {
	case taus == nil && m.Quantiles != nil && len(p.source.Experts) > 0:
		return settingErrorf("quantiles", "needs a tau column in the table; for one level, use --tau")
	case taus == nil:
	case m.Loss != "" && m.Loss != model.Pinball:
		return settingErrorf("loss", "a table with a tau column needs pinball, not %s", m.Loss)
	case m.Tau != nil && !table.SameLevels(taus, []float64{*m.Tau}):
		return settingErrorf("tau", "contradicts the table's tau column, which has %v", taus)
	case m.Quantiles != nil && !table.SameLevels(taus, m.Quantiles):
		return settingErrorf("quantiles", "contradicts the table's tau column, which has %v", taus)
	default:
		m.Tau, m.Quantiles = nil, taus
	}
	p.levels = m.Quantiles
	if m.Tau != nil {
		p.levels = []float64{*m.Tau}
	}
	m.Loss = m.LossName()
	p.loss = model.LossNamed(m.Loss)
	return nil
}

func (p *plan) listExperts() error {
	m := &p.Model
	p.experts = slices.AppendSeq(slices.Clone(p.source.Experts), maps.Keys(m.Experts))
	if len(p.experts) == 0 {
		for _, standard := range experts.Standard() {
			p.experts = append(p.experts, standard.Name)
		}
	}
	slices.Sort(p.experts)
	for _, name := range slices.Sorted(maps.Keys(m.Prior)) {
		if p.place(name) < 0 {
			return settingErrorf("prior", "%q is not one of the experts %q", name, p.experts[:min(len(p.experts), 20)])
		}
	}
	return nil
}

func (p *plan) place(expert string) int {
	if place, found := slices.BinarySearch(p.experts, expert); found {
		return place
	}
	return -1
}

// shadowAllRules makes a shadow of every other rule that suits the settings.
func (p *plan) shadowAllRules() {
	p.shadows = model.Shadows{}
	for _, name := range aggregator.Names() {
		other := p.Model
		other.Rule = string(name)
		if wrong, ok := errors.AsType[*model.SettingError](p.check(other)); ok {
			p.unfit = append(p.unfit, Ranked{Rule: other.Rule, Unranked: wrong.Error()})
		} else if other.Rule != p.Model.Rule {
			p.shadows[other.Rule] = other.Learning
		}
	}
}

// engineSettings returns the model as the engine is given it. The table says when rounds are predicted
// and their outcomes known, so the settings that leave this to the clock are taken out.
func (p *plan) engineSettings() model.Settings {
	m, publish := p.Model, []string{"scores"}
	if p.Predictions != nil || p.Traced {
		publish = append(publish, "weights")
	}
	if p.loss.Labels {
		publish = append(publish, "losses")
	}
	m.Publish, m.Shadows, m.Idle, m.RedisView = &publish, p.shadows, 0, false
	m.Window, m.MaxRounds = new(model.Duration(generations*time.Millisecond)), new(timeline.MaxWaiting)
	m.PredictWhen, m.Settle, m.DefaultOutcome = nil, 0, ""
	return m
}

func (p *plan) hasHorizons() bool { return p.timeline.HasHorizons() || p.Model.Horizons != nil }

// delayAt is about how many later rounds a learner predicts before it hears of one.
func (p *plan) delayAt(horizon int) int {
	if p.Block > 0 {
		return p.Delay
	}
	return p.Delay + max(horizon-1, 0)
}

// intervalLevels are in rising order, as a prediction's intervals are.
func (p *plan) intervalLevels() []float64 { return slices.Sorted(slices.Values(p.Model.Intervals)) }

// settings returns the block of a settings file that runs this model in the service, with a correction if that is advised.
func (p *plan) settings(correct bool) (string, error) {
	m := p.Model
	m.Correct = m.Correct || correct
	oneLine := yaml.CustomMarshaler(func(list []float64) ([]byte, error) { return yaml.MarshalWithOptions(list, yaml.Flow(true)) })
	text, err := yaml.MarshalWithOptions(map[string]model.Models{"models": {p.Name: m}}, oneLine)
	return string(text), err
}
