package trace

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// counting gives round n of a key the outcome n, and its learner the totals n and 2n.
func counting(t *testing.T, experts int, keyOf func(row int) string, rows int) (*Recorder, []*Key) {
	rounds := map[string]float64{}
	r := NewRecorder(experts, func(key string, _ int) (Standing, error) {
		return Standing{Average: rounds[key], Experts: slices.Repeat([]float64{2 * rounds[key]}, experts)}, nil
	})
	zeros, awake := make([]float64, experts), slices.Repeat([]bool{true}, experts)
	for row := range rows {
		key := keyOf(row)
		if !r.Follows(key) {
			continue
		}
		rounds[key]++
		require.NoError(t, r.Add(&Round{Key: key, Outcome: rounds[key], Predictions: []float64{0}, Loss: 3, Forecasts: zeros, Weights: zeros, Awake: awake}))
	}
	for key := range rounds {
		require.NoError(t, r.Close(key))
	}
	return r, r.Finish()
}

func TestThinningKeepsRealRoundsAndSparesShortKeys(t *testing.T) {
	const experts, rows = 300, 9000
	_, keys := counting(t, experts, func(row int) string { return fmt.Sprint(row%100 == 0) }, rows)
	short, long := keys[0], keys[1]
	assert.Len(t, short.Points, 90)
	assert.Equal(t, 16, long.Stride)
	assert.LessOrEqual(t, len(short.Points)+len(long.Points), MaxCells/experts)
	for i, p := range long.Points {
		n := float64(min(1+16*i, 8910))
		require.Equal(t, []float64{n, n, 3 * n, n, 2 * n}, []float64{float64(p.Round), p.Outcome, p.Total.Rule, p.Total.Average, p.Total.Best})
	}
	assert.Equal(t, 8910, long.Points[len(long.Points)-1].Round)
}

func TestOnlyTheFirstKeysAreFollowed(t *testing.T) {
	r, keys := counting(t, 2, strconv.Itoa, MaxKeys+5)
	assert.Len(t, keys, MaxKeys)
	assert.True(t, r.Follows("0"))
	assert.False(t, r.Follows(strconv.Itoa(MaxKeys)))
}

func TestHorizonsHaveTheirOwnBestExpertAndShareTheLead(t *testing.T) {
	losses := map[int][]float64{1: {1, 5}, 2: {7, 2}}
	r := NewRecorder(2, func(_ string, horizon int) (Standing, error) { return Standing{Experts: losses[horizon]}, nil })
	for horizon, weights := range [][]float64{{0.6, 0.4}, {0.2, 0.8}} {
		require.NoError(t, r.Add(&Round{Horizon: horizon + 1, Predictions: []float64{0}, Forecasts: []float64{1, 2}, Weights: weights, Awake: []bool{true, true}}))
	}
	k := r.Finish()[0]
	first, second := k.Points[0], k.Points[1]
	assert.Equal(t, []int{0, 1}, k.Best)
	assert.Equal(t, []float64{1, 3}, []float64{first.Total.Best, second.Total.Best})
	assert.Equal(t, []float64{8, 7}, second.Total.Experts)
	assert.Equal(t, []float64{0.2, 0.8}, second.Played)
	assert.InDeltaSlice(t, []float64{0.4, 0.6}, second.Weights, 1e-12)
	assert.Equal(t, []int{0, 1}, []int{first.Leader, second.Leader})
}

func TestLeadKeepsTheLongestSpells(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 5*MaxSpells).Draw(t, "spells")
		lead, round := Lead{Rounds: make([]int, 2)}, 0
		var all []Spell
		for i, length := range rapid.SliceOfN(rapid.IntRange(1, 9), count, count).Draw(t, "lengths") {
			all = append(all, Spell{i%3 - 1, round + 1, round + length, strconv.Itoa(round + 1), strconv.Itoa(round + length)})
			for range length {
				round++
				lead.add(&Point{Round: round, Time: strconv.Itoa(round), Leader: i%3 - 1})
			}
		}
		lead.finish()
		require.Equal(t, count, lead.Count)
		require.Equal(t, (&Lead{Spells: all}).Longest(MaxSpells), lead.Spells)
	})
}

func TestEqualWeightsHaveNoLeader(t *testing.T) {
	assert.Equal(t, NoLeader, leader([]float64{0.4, 0.2, math.Nextafter(0.4, 1)}))
	assert.Equal(t, 2, leader([]float64{0.3, 0.3, 0.4}))
}

func TestPresenceComparesTimesAcrossKeys(t *testing.T) {
	p := NewPresence(4, func(time string) float64 {
		at, _ := strconv.ParseFloat(time, 64)
		return at
	})
	p.Add("late", "10", []bool{true, true, true, false})
	p.Add("early", "8", []bool{true, true, false, false})
	p.Add("late", "11", []bool{true, false, true, false})
	p.Add("late", "11", []bool{true, false, false, false})
	p.Add("early", "9", []bool{true, false, false, false})
	p.Close("late")
	p.Close("early")
	assert.Equal(t, []Seen{{"11", true, 11}, {"10", false, 10}, {"11", true, 11}, {}}, p.Seen())
}
