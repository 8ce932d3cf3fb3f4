package engine

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weighvane/weighvane/internal/engine/learner"
)

const (
	// MaxCountedExperts limits the experts of a model that a partition counts, since their names come from events.
	MaxCountedExperts = 200
	// When that many are counted, those unseen for expertMemory make room, once in so many rounds.
	expertMemory = int64(7 * 24 * time.Hour / time.Millisecond)
	sweepEvery   = 64
)

// ExpertTotals is one expert over all of a model's keys and horizons.
type ExpertTotals struct {
	Name string `json:"name"`
	// SeenAt is the log's time, in Unix milliseconds, of the last learned round in which it was awake.
	SeenAt int64 `json:"seen_at"`
	// ExpertSums covers the time since the model was last reset.
	ExpertSums
	// Work is not stored, so a wild loss swamps it only until the partition is opened again.
	Work ExpertWork `json:"-"`
}

// ExpertWork sums what one engine has counted since it was opened, with no cap on a round's loss.
type ExpertWork struct {
	Rounds      uint64
	Share, Loss float64
}

// ExpertSums covers the learned rounds in which an expert was awake.
type ExpertSums struct {
	Rounds uint64 `json:"rounds"`
	// Share sums the sizes of its published weights.
	Share float64 `json:"share"`
	// Loss sets the expert, as the learner, beside the plain average. Outsized rounds are capped.
	Loss learner.Comparison `json:"loss"`
}

func (s *ExpertSums) add(other ExpertSums) {
	s.Rounds += other.Rounds
	s.Share += other.Share
	s.Loss.Add(other.Loss)
}

// FindExpert returns the index of a name in totals that are in order, or where it would go.
func FindExpert(totals []ExpertTotals, name string) (index int, found bool) {
	return slices.BinarySearchFunc(totals, name, func(t ExpertTotals, name string) int { return strings.Compare(t.Name, name) })
}

func mergeExperts(a, b []ExpertTotals) []ExpertTotals {
	merged := slices.Clone(a)
	for _, other := range b {
		i, found := FindExpert(merged, other.Name)
		if !found {
			merged = slices.Insert(merged, i, other)
			continue
		}
		merged[i].SeenAt = max(merged[i].SeenAt, other.SeenAt)
		merged[i].add(other.ExpertSums)
	}
	return merged
}

// expertIndex spares each round a search for its experts' totals, as long as rounds share a roster.
type expertIndex struct {
	roster *learner.Roster
	// of has the index in the totals of each place in the roster, or -1.
	of []int
}

func (x *expertIndex) build(roster *learner.Roster, totals []ExpertTotals) {
	x.roster = roster
	x.of = x.of[:0]
	for _, name := range roster.Names {
		i, found := FindExpert(totals, name)
		if !found {
			i = -1
		}
		x.of = append(x.of, i)
	}
}

// countExperts adds a learned round, in which the plain average had this loss, to its experts' totals.
func (f *forecasting) countExperts(p *learner.Prediction, score *learner.Score, evenLoss float64) {
	if f.noHistory {
		return
	}
	now, capped := f.shownTime(), learner.HasOutliers(f.model)
	f.admitExperts(p, now)
	losses, weights := score.ExpertLosses(f.workspace), p.ExpertWeights(f.workspace)
	for place, i := range f.expertIndex.of {
		if i < 0 || !p.Awake[place] {
			continue
		}
		t := &f.Activity.Experts[i]
		loss := learner.Comparison{Learner: losses[place], Even: evenLoss}
		share := math.Abs(weights[place])
		t.Work.Rounds++
		t.Work.Share += share
		t.Work.Loss += loss.Learner
		if capped {
			loss = t.Loss.Capped(loss, t.Rounds)
		}
		t.add(ExpertSums{Rounds: 1, Share: share, Loss: loss})
		t.SeenAt = now
	}
}

// admitExperts gives totals to the awake experts while there is room, and brings the index up to date.
func (f *forecasting) admitExperts(p *learner.Prediction, now int64) {
	totals, index := f.Activity.Experts, &f.expertIndex
	if len(totals) >= MaxCountedExperts && f.Learned%sweepEvery == 0 {
		totals = slices.DeleteFunc(totals, func(t ExpertTotals) bool { return now-t.SeenAt > expertMemory })
		index.roster = nil
	}
	if index.roster != p.Roster {
		index.build(p.Roster, totals)
	}
	before := len(totals)
	for place, i := range index.of {
		if i < 0 && p.Awake[place] && len(totals) < MaxCountedExperts {
			at, _ := FindExpert(totals, p.Roster.Names[place])
			totals = slices.Insert(totals, at, ExpertTotals{Name: p.Roster.Names[place]})
		}
	}
	if len(totals) > before {
		index.build(p.Roster, totals)
	}
	f.Activity.Experts = totals
}
