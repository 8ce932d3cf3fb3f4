package engine

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// Totals counts what one model has done on one partition. It is stored, so it outlives restarts.
type Totals struct {
	Events uint64 `json:"events"`
	Keys   uint64 `json:"keys"`
	// Learned counts rounds that moved weights; Skipped those scored while frozen, pinned or reset.
	Learned         uint64            `json:"learned"`
	Skipped         uint64            `json:"skipped"`
	Expired         uint64            `json:"expired"`
	Clamps          uint64            `json:"clamps"`
	FormulaFailures uint64            `json:"formula_failures"`
	Rejections      map[Reason]uint64 `json:"rejections,omitempty"`
	// LearnedAt is the log's time, in Unix milliseconds, of the last round learned.
	LearnedAt int64 `json:"learned_at"`
	// Overall covers every learned round, and Recent about the last thousand.
	Overall Comparison `json:"overall"`
	Recent  Comparison `json:"recent"`
}

// Comparison sets a learner beside the plain average, or a bandit beside an even split.
// Both are sums of losses, or for a bandit of rewards scaled to [0, 1].
type Comparison struct {
	Learner float64 `json:"learner"`
	Even    float64 `json:"even"`
}

// Gain is the share by which the learner did better; 0 when there is nothing to compare.
func (c Comparison) Gain(kind Kind) float64 {
	ahead := c.Even - c.Learner
	if kind == Bandit {
		ahead = c.Learner - c.Even
	}
	const tiny = 1e-200 // keeps the quotient finite
	if size := max(c.Even, -c.Even); size > tiny {
		return ahead / size
	}
	return 0
}

// Add includes other in the sums.
func (c *Comparison) Add(other Comparison) {
	c.Learner += other.Learner
	c.Even += other.Even
}

// counted returns how much of a round's losses goes into c, which sums those of earlier rounds.
// One glitch would otherwise swamp the sums for good. Both losses shrink by the same factor, and
// a lasting change of scale gets through, since each round may double the sums.
func (c Comparison) counted(round Comparison, earlier uint64) Comparison {
	const leastRounds, mostWorth = 3, 1000
	size, past := max(round.Learner, round.Even), max(c.Learner, c.Even)
	if size <= past || past == 0 || earlier < leastRounds {
		return round
	}
	share := min(past*max(mostWorth/float64(earlier), 1)/size, 1)
	return Comparison{float64(round.Learner * share), float64(round.Even * share)}
}

const recentDecay = 0.999

// countLearned records a learned round in the learner, its key and its model.
func (e *Engine) countLearned(k *keyState, l *learner, round Comparison) {
	m := k.model
	own := round
	// Rewards and logarithms of wealth stay small, and their sums say nothing of their scale.
	if m.settings.Kind != Bandit && m.lossName != "log_wealth" {
		own = l.overall.counted(round, l.rounds)
		l.excess.Add(Comparison{round.Learner - own.Learner, round.Even - own.Even})
		round = m.Overall.counted(own, m.Learned)
	}
	l.rounds++
	l.version++
	l.overall.Add(own)
	m.Learned++
	m.LearnedAt = e.now()
	m.Overall.Add(round)
	m.Recent = Comparison{float64(m.Recent.Learner * recentDecay), float64(m.Recent.Even * recentDecay)}
	m.Recent.Add(round)
	if l.rounds%rankEvery == 0 {
		k.rerank()
	}
}

const (
	rejectionsName = "rejections"
	keptRejections = 30
	keptTextBytes  = 400
)

// RecentRejection is one of the last few rejections on a partition.
type RecentRejection struct {
	Fault
	Model  string `json:"model,omitempty"`
	Time   int64  `json:"time"`
	Offset int64  `json:"offset"`
	// Event is the start of the original text.
	Event string `json:"event"`
}

type rejectionLog struct {
	header
	recent []RecentRejection
}

func (l *rejectionLog) encode(w *codec.Writer) {
	text, _ := json.Marshal(l.recent) // text and integers cannot fail
	w.Bytes(text)
}

func (l *rejectionLog) decode(r *codec.Reader) {
	r.Require(json.Unmarshal(r.Bytes(), &l.recent) == nil)
}

func (e *Engine) rejectionLog() *rejectionLog {
	return e.get(append(e.name[:0], rejectionsName...)).(*rejectionLog)
}

func (e *Engine) reject(m *model, fault *Fault, text, kafkaKey []byte) {
	kept := RecentRejection{Fault: *fault, Time: e.now(), Offset: e.origin.Offset}
	kept.Event = strings.ToValidUTF8(string(text[:min(len(text), keptTextBytes)]), "\uFFFD")
	counts := &e.meta.Strays
	if m != nil {
		counts, kept.Model = &m.Rejections, m.name
	}
	if *counts == nil {
		*counts = map[Reason]uint64{}
	}
	(*counts)[fault.Reason]++

	log := e.rejectionLog()
	log.recent = slices.Delete(append(log.recent, kept), 0, max(len(log.recent)+1-keptRejections, 0))
	e.touch(log)
	e.sink.Rejection(&Rejection{Fault: *fault, Event: text, Key: kafkaKey})
}
