package backtest

import (
	"cmp"
	"slices"

	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// Result is what a backtest found. Its JSON form is the output of --json.
type Result struct {
	Rule  string `json:"rule"`
	Loss  string `json:"loss"`
	Delay int    `json:"delay"`
	// Assumption is one whole sentence that says what was taken to be known when.
	Assumption string `json:"assumption"`
	// Summary pools the learners, one for each key and horizon. Each is compared with its own best
	// expert and best mix.
	Summary
	// NoBestMix says why there is no BestMix.
	NoBestMix string `json:"no_best_mix,omitempty"`
	// Correction is nil for a model that cannot have one.
	Correction *Correction `json:"correction,omitempty"`
	// Experts has the heaviest first.
	Experts []Expert `json:"experts"`
	// Keys is empty unless the table has a key column.
	Keys []KeyResult `json:"keys,omitempty"`
	// Horizons has the shortest first. It is empty unless the table has cutoffs, horizons or blocks, or the model has horizons.
	Horizons []HorizonResult `json:"horizons,omitempty"`
	// Ranking has the live rule and its shadows, best first. It is empty without shadows.
	Ranking []Ranked `json:"ranking,omitempty"`
	Skipped Skipped  `json:"skipped"`
	// Sleepers tells whether an expert slept in a scored round.
	Sleepers bool `json:"sleepers"`
	// Clamps counts the values that were brought into the model's range.
	Clamps uint64 `json:"clamps"`
	// Warnings name what looks like a mistake in the table.
	Warnings []string `json:"warnings"`
	// Settings is the block of a settings file that runs this model.
	Settings string `json:"settings"`

	Names          []string  `json:"-"`
	Levels         []float64 `json:"-"`
	IntervalLevels []float64 `json:"-"`
	Sampled        bool      `json:"-"`
	Trace          Trace     `json:"-"`
}

// Summary compares the rule with the alternatives, over the same rounds.
type Summary struct {
	Rounds int `json:"rounds"`
	Score
	PlainAverage Score      `json:"plain_average"`
	BestExpert   BestExpert `json:"best_expert"`
	BestMix      *BestMix   `json:"best_mix"`
	// Weights are the rule's final ones with everyone awake, as a mean over learners and levels.
	Weights map[string]float64 `json:"weights"`
	Regret  Regret             `json:"regret"`
	// Intervals has the record of each level that the model asks for.
	Intervals map[string]learner.IntervalView `json:"intervals,omitempty"`
}

// HorizonResult is the summary of one horizon, over all keys.
type HorizonResult struct {
	Horizon int `json:"horizon"`
	Summary
}

// KeyResult is the summary of one key, over all its horizons.
type KeyResult struct {
	Key string `json:"key"`
	Summary
}

// Score is a mean loss, and the usual way to state it if there is one.
type Score struct {
	MeanLoss float64  `json:"mean_loss"`
	RMSE     *float64 `json:"rmse,omitempty"`
	// Wealth is what 1 would have grown to; over learners, their geometric mean.
	Wealth *float64 `json:"wealth,omitempty"`
}

// BestExpert has no name if learners or levels differ in theirs.
type BestExpert struct {
	Name string `json:"name,omitempty"`
	Score
}

// BestMix has its weights as a mean over learners and levels.
type BestMix struct {
	Score
	Weights map[string]float64 `json:"weights"`
}

// Regret is the total against the expert with the most. Over learners each figure is a sum, and the
// expert is named only if they agree.
type Regret struct {
	Expert  string   `json:"expert,omitempty"`
	Regret  float64  `json:"regret"`
	Bound   *float64 `json:"bound"`
	NoBound string   `json:"no_bound,omitempty"`
	// These three are counted rather than proved: Regret ≤ Bound + Measured + Drift + Correction.
	Measured   float64 `json:"measured"`
	Drift      float64 `json:"drift"`
	Correction float64 `json:"correction,omitzero"`
}

// Expert is one expert's record. Its Score covers every round, with a stand-in where it slept.
type Expert struct {
	Name string `json:"name"`
	// Awake counts the scored rounds in which it had a forecast.
	Awake int `json:"awake"`
	Score
	Weight float64 `json:"weight"`
}

// Ranked is one rule's score, or why it has none.
type Ranked struct {
	Rule string `json:"rule"`
	*Score
	Unranked string `json:"unranked,omitempty"`
}

// tooEarly is the reason for the first rows of a series, which only teach its experts.
const tooEarly input.Reason = "too_early"

// listedRows is how many skipped rows of each reason are listed.
const listedRows = 100

// Skipped counts the rounds that were not scored, and lists the first of each reason.
type Skipped struct {
	Count   int                  `json:"count"`
	Reasons map[input.Reason]int `json:"reasons"`
	Rows    []SkippedRow         `json:"rows"`
}

// SkippedRow is a row that was not scored, and why.
type SkippedRow struct {
	Line   int          `json:"line"`
	Reason input.Reason `json:"reason"`
	Detail string       `json:"detail"`
}

func (s *Skipped) add(row SkippedRow) {
	s.count(row.Reason, 1)
	s.list(row, s.Reasons[row.Reason]-1)
}

func (s *Skipped) count(reason input.Reason, rows int) {
	if s.Reasons == nil {
		s.Reasons = map[input.Reason]int{}
	}
	s.Count += rows
	s.Reasons[reason] += rows
}

// list keeps a row unless too many of its reason came before it.
func (s *Skipped) list(row SkippedRow, before int) {
	if before < listedRows {
		at, _ := slices.BinarySearchFunc(s.Rows, row, func(a, b SkippedRow) int { return cmp.Compare(a.Line, b.Line) })
		s.Rows = slices.Insert(s.Rows, at, row)
	}
}

// merge takes in the rows of other keys.
func (s *Skipped) merge(other *Skipped) {
	listed := map[input.Reason]int{}
	for _, row := range other.Rows {
		s.list(row, s.Reasons[row.Reason]+listed[row.Reason])
		listed[row.Reason]++
	}
	for reason, rows := range other.Reasons {
		s.count(reason, rows)
	}
}
