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
	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// maxWaiting limits the rounds that await an outcome at one time, over all keys.
const maxWaiting = 1_000_000

// plan is a backtest's options, fitted to its table.
type plan struct {
	Options
	source *table.Forecasts
	loss   string
	// levels are the quantile levels that are forecast, if any.
	levels []float64
	// experts has every name, built-in ones too, in the engine's order.
	experts []string
	// rivals are the rules that are scored beside the live one, and unfit those that cannot be.
	rivals engine.Shadows
	unfit  []Ranked
}

func misfit(setting, format string, args ...any) error {
	return &engine.SettingError{Path: []string{setting}, Reason: fmt.Sprintf(format, args...)}
}

func newPlan(source *table.Forecasts, options Options) (*plan, error) {
	p := &plan{Options: options, source: source, rivals: options.Model.Shadows}
	p.Name = cmp.Or(p.Name, "forecast")
	m := &p.Model
	ranking := m.Rule == AllRules
	if ranking || m.Rule == "" {
		m.Rule = string(aggregator.Auto)
	}
	if err := cmp.Or(p.fitKind(), p.fitLoss(), p.check(*m), p.listExperts()); err != nil {
		return nil, err
	}
	if ranking {
		p.enterRivals()
	}
	return p, nil
}

// check is the engine's own, with the model's name taken off the path.
func (p *plan) check(m engine.Model) error {
	err := engine.Models{p.Name: m}.Check()
	if wrong, ok := errors.AsType[*engine.SettingError](err); ok && len(wrong.Path) > 1 {
		wrong.Path = wrong.Path[1:]
	} else if ok {
		wrong.Path = []string{"model"}
	}
	return err
}

func (p *plan) fitKind() error {
	m, columns := &p.Model, p.source.Experts
	if m.Kind == "" {
		if m.Kind = engine.Ensemble; len(columns) == 0 {
			m.Kind = engine.Series
		}
	}
	switch {
	case m.Kind == engine.Bandit:
		return misfit("model", "%s is a bandit: judge its logged decisions with weighvane evaluate", p.Name)
	case m.Classes != nil:
		return misfit("model", "%s has classes, and a table's cell cannot hold their probabilities: use weighvane replay", p.Name)
	case m.Kind == engine.Series && len(columns) > 0:
		return misfit("model", "%s is a series, which makes its own forecasts, but the table has a column %q: leave such columns out with --ignore", p.Name, columns[0])
	case m.Kind == engine.Ensemble && len(columns)+len(m.Experts) == 0:
		return misfit("model", "%s is an ensemble, but the table has no column of forecasts", p.Name)
	case p.Delay < 0 || p.Delay >= maxWaiting:
		return misfit("delay", "must be from 0 to %d rounds", maxWaiting-1)
	case p.Delay > 0 && len(columns) == 0:
		return misfit("delay", "needs columns of forecasts: built-in experts forecast the value that follows the last one seen")
	}
	return nil
}

func (p *plan) fitLoss() error {
	m, taus := &p.Model, p.source.Taus
	switch {
	case taus == nil && m.Quantiles != nil && len(p.source.Experts) > 0:
		return misfit("quantiles", "needs a tau column in the table; for one level, use --tau")
	case taus == nil:
	case m.Loss != "" && m.Loss != "pinball":
		return misfit("loss", "a table with a tau column needs pinball, not %s", m.Loss)
	case m.Tau != nil && !slices.Equal(taus, []float64{*m.Tau}):
		return misfit("tau", "contradicts the table's tau column, which has %v", taus)
	case m.Quantiles != nil && !slices.Equal(taus, m.Quantiles):
		return misfit("quantiles", "contradicts the table's tau column, which has %v", taus)
	default:
		m.Tau, m.Quantiles = nil, taus
	}
	if p.levels = m.Quantiles; m.Tau != nil {
		p.levels = []float64{*m.Tau}
	}
	if p.levels != nil {
		m.Loss = cmp.Or(m.Loss, "pinball")
	}
	m.Loss = cmp.Or(m.Loss, "squared")
	p.loss = m.Loss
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
			return misfit("prior", "%q is not one of the experts %q", name, p.experts[:min(len(p.experts), 20)])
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

// enterRivals makes a shadow of every other rule that suits the settings.
func (p *plan) enterRivals() {
	p.rivals = engine.Shadows{}
	for _, name := range aggregator.Names() {
		rival := p.Model
		rival.Rule = string(name)
		if wrong, ok := errors.AsType[*engine.SettingError](p.check(rival)); ok {
			p.unfit = append(p.unfit, Ranked{Rule: rival.Rule, Unranked: wrong.Error()})
		} else if rival.Rule != p.Model.Rule {
			p.rivals[rival.Rule] = rival.Learning
		}
	}
}

// played returns the model as the engine is given it. Only settings that do not affect learning differ.
func (p *plan) played() engine.Model {
	m, publish := p.Model, []string{"scores"}
	if p.Predictions != nil || p.Traced {
		publish = append(publish, "weights")
	}
	if p.Table.Labels {
		publish = append(publish, "losses")
	}
	m.Publish, m.Shadows, m.Idle, m.RedisView = &publish, p.rivals, 0, false
	m.Window, m.MaxRounds = new(engine.Duration(generations*time.Millisecond)), new(maxWaiting)
	return m
}

// settings returns the block of a settings file that runs this model in the service.
func (p *plan) settings() (string, error) {
	oneLine := yaml.CustomMarshaler(func(list []float64) ([]byte, error) { return yaml.MarshalWithOptions(list, yaml.Flow(true)) })
	text, err := yaml.MarshalWithOptions(map[string]engine.Models{"models": {p.Name: p.Model}}, oneLine)
	return string(text), err
}
