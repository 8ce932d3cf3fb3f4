package engine

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/weighvane/weighvane/internal/engine/bandit"
)

// model is a Model checked and made ready to run, with its state on one partition.
type model struct {
	name     string
	settings Model
	*modelState

	scoring
	sampled bool
	// rules holds the live rule, then the shadows in order of name.
	rules []*ruleSpec
	// shadowsPrint changes whenever the shadows do.
	shadowsPrint uint32
	builtins     []builtin
	// historyLength is how many outcomes the formulas can see.
	historyLength int
	allocation    bandit.Config

	publishWeights, publishScores, publishLosses bool

	window    Duration
	maxRounds uint64
	rosters   rosterTable
	// The last new learner's advice had freshNames, which gave it freshRoster. The next's is likely to.
	freshNames  []string
	freshRoster *roster
	// keyBytes is the memory of the key last measured.
	keyBytes uint32
}

func compileModels(models Models) ([]*model, error) {
	compiled := make([]*model, 0, len(models))
	for _, name := range slices.Sorted(maps.Keys(models)) {
		m := &model{name: name, settings: models[name]}
		if !isModelName(name) {
			return nil, settingf(name, "a model's name is 1 to %d letters, digits, '_', '-' or '.'", MaxNameBytes)
		}
		if err := m.compile(); err != nil {
			return nil, err.under(name)
		}
		compiled = append(compiled, m)
	}
	return compiled, nil
}

// Model names are narrow because they become parts of stored names, routes and labels.
func isModelName(name string) bool {
	return strings.Trim(name, ".") != "" && len(name) <= MaxNameBytes && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	})
}

func (m *model) compile() *SettingError {
	steps := []func() *SettingError{m.checkKind, m.compilePublish, m.compileWindow, m.checkPrior, m.compileRange}
	if m.settings.Kind == Bandit {
		steps = append(steps, m.compileBandit)
	} else {
		steps = append(steps, m.compileLoss, m.compileOutput, m.compileBuiltins, m.compileRules)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

var (
	banditOnly = []string{"arms", "floor", "default_reward", "rewards", "sticky"}
	notBandit  = []string{
		"eta", "alpha", "lambda", "mu", "gradient", "regularizer", "domain", "radius", "p", "q",
		"loss", "tau", "quantiles", "classes", "experts", "shadows",
	}
)

func (m *model) checkKind() *SettingError {
	kind, foreign := m.settings.Kind, banditOnly
	switch kind {
	case Series, Ensemble:
	case Bandit:
		foreign = notBandit
	case "":
		return settingf("kind", "is required: series, ensemble or bandit")
	default:
		return settingf("kind", "%q is not series, ensemble or bandit", kind)
	}
	given, err := givenSettings(m.settings)
	if err != nil {
		return settingf("kind", "every number in a model must be finite")
	}
	for _, name := range foreign {
		if given[name] != nil {
			return settingf(name, "does not apply to a model of kind %s", kind)
		}
	}
	return nil
}

// givenSettings returns the settings that are set in a block, by name. It fails on NaN and infinity.
func givenSettings[T Model | Expert](block T) (given map[string]json.RawMessage, err error) {
	text, err := json.Marshal(block)
	if err == nil {
		err = json.Unmarshal(text, &given)
	}
	return given, err
}

// fingerprint lets stored state tell whether it was made under the same block of settings.
func fingerprint[T Learning | Expert | Shadows](block T) uint32 {
	text, _ := json.Marshal(block) // checkKind has marshalled the whole model
	return crc32.ChecksumIEEE(text)
}

func (m *model) compilePublish() *SettingError {
	for _, part := range valueOr(m.settings.Publish, []string{"weights", "scores"}) {
		switch part {
		case "weights":
			m.publishWeights = true
		case "scores":
			m.publishScores = true
		case "losses":
			if m.settings.Kind == Bandit {
				return settingf("publish", "a bandit sees no losses to publish")
			}
			m.publishScores, m.publishLosses = true, true
		default:
			return settingf("publish", "%q is not weights, scores or losses", part)
		}
	}
	return nil
}

func (m *model) compileWindow() *SettingError {
	m.window = Duration(7 * day)
	if m.settings.Kind == Bandit {
		m.window = Duration(time.Hour)
	}
	if m.window = valueOr(m.settings.Window, m.window); m.window.millis() <= 0 {
		return settingf("window", "must be at least 1ms")
	}
	// An id is remembered for up to two windows, and its learner must outlive it.
	if idle, least := m.settings.Idle, max(2*m.window, m.settings.Sticky); idle != 0 && idle < least {
		return settingf("idle", "must be at least twice window (%s) and at least sticky", m.window)
	}
	limit := valueOr(m.settings.MaxRounds, defaultMaxRounds)
	if limit < 1 {
		return settingf("max_rounds", "must be at least 1")
	}
	m.maxRounds = uint64(limit)
	return nil
}

func (m *model) compileOutput() *SettingError {
	switch cmp.Or(m.settings.Output, "mix") {
	case "mix":
	case "sample":
		m.sampled = true
	default:
		return settingf("output", "%q is not mix or sample", m.settings.Output)
	}
	if m.sampled && m.form == quantileForm {
		return settingf("output", "sample contradicts quantiles, which have weights for each level")
	}
	return nil
}

func (m *model) checkPrior() *SettingError {
	for _, name := range slices.Sorted(maps.Keys(m.settings.Prior)) {
		if f := checkName("prior", []byte(name)); f != nil {
			return settingf("prior", "%s", f.Detail)
		}
		if weight := m.settings.Prior[name]; weight < 1/MaxMagnitude || weight > MaxMagnitude {
			return settingf(name, "a starting weight must be above 0").under("prior")
		}
	}
	return nil
}

// priorFor returns starting weights for the names, or nil for even ones. Those that the setting
// leaves out share what it leaves of 1 or, if nothing is left, each get its mean.
func (m *model) priorFor(names []string) []float64 {
	if len(m.settings.Prior) == 0 {
		return nil
	}
	prior := make([]float64, len(names))
	given, named := 0.0, 0
	for i, name := range names {
		if prior[i] = m.settings.Prior[name]; prior[i] > 0 {
			given += prior[i]
			named++
		}
	}
	rest := given / float64(max(named, 1))
	if given < 1-1e-9 {
		rest = (1 - given) / float64(max(len(names)-named, 1))
	}
	for i := range prior {
		prior[i] = cmp.Or(prior[i], rest)
	}
	return prior
}

// knows reports whether the settings name this arm or built-in expert.
func (m *model) knows(name string) bool {
	return slices.Contains(m.settings.Arms, name) ||
		slices.ContainsFunc(m.builtins, func(b builtin) bool { return string(b.name) == name })
}

func (m *model) checkPriorIsKnown() *SettingError {
	for _, name := range slices.Sorted(maps.Keys(m.settings.Prior)) {
		if !m.knows(name) {
			return settingf(name, "is not an expert or arm of this model").under("prior")
		}
	}
	return nil
}
