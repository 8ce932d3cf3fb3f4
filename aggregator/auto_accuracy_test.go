package aggregator_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/aggregator"
	"github.com/weighvane/weighvane/experts"
	"github.com/weighvane/weighvane/internal/base/vec"
)

// heldOut is the first seed of the streams below. None from it on was used to choose auto's constants.
const heldOut = 240_000

// calibratedShare runs fixed share on a grid of rates and shares, and follows the copy that has
// lost least so far, as opera does.
func calibratedShare(t *testing.T, stream streamTable) []float64 {
	var copies [][]float64
	for _, alpha := range []float64{0.01, 0, 0.1} {
		for _, eta := range []float64{0.01, 0.001, 0.003, 0.03, 0.1, 0.3} {
			copies = append(copies, stream.squaredErrors(t, aggregator.FixedShare, aggregator.WithEta(eta), aggregator.WithAlpha(alpha)))
		}
	}
	errors, totals := make([]float64, len(stream.outcomes)), make([]float64, len(copies))
	for round := range errors {
		errors[round] = copies[slices.Index(totals, slices.Min(totals))][round]
		for k := range copies {
			totals[k] += copies[k][round]
		}
	}
	return errors
}

// againstBest is auto's RMSE over that of the best rival in hindsight.
func againstBest(t *testing.T, stream streamTable, names []aggregator.Name, others ...[]float64) float64 {
	for _, name := range names {
		others = append(others, stream.squaredErrors(t, name))
	}
	errors, ratio := stream.squaredErrors(t, aggregator.Auto), 0.0
	for _, rival := range others {
		ratio = max(ratio, rmseRatio(errors, rival))
	}
	return ratio
}

// TestAutoAccuracy prints, with -v, the tables of docs/auto.md.
func TestAutoAccuracy(t *testing.T) {
	row := func(t *testing.T, name string, r ratios, limit float64) {
		t.Logf("| %s | %d | %.3f | %.3f | %.0f%% |", name, len(r), r.mean(), r.worst(), 100*r.shareWithin(limit))
	}
	measure := func(t *testing.T, family streamFamily) (r ratios) {
		for seed := range uint64(12) {
			stream := family.table(heldOut + seed)
			rivals := []aggregator.Name{aggregator.MLPol, aggregator.BOA, aggregator.MLProd}
			r = append(r, againstBest(t, stream, rivals, calibratedShare(t, stream)))
		}
		row(t, family.name, r, 1.02)
		return r
	}
	t.Run("families", func(t *testing.T) {
		var all ratios
		for _, family := range streamFamilies {
			r := measure(t, family)
			assert.Less(t, r.mean(), 1.02, family.name)
			all = append(all, r...)
		}
		row(t, "all", all, 1.02)
		assert.Less(t, all.mean(), 0.99)
	})
	t.Run("known weakness", func(t *testing.T) { assert.Less(t, measure(t, spikyFamily).mean(), 1.15) })
	t.Run("short streams", func(t *testing.T) {
		var r ratios
		for seed := range uint64(600) {
			r = append(r, againstBest(t, shortFamily.table(heldOut+seed), []aggregator.Name{aggregator.MLPol, aggregator.BOA}))
		}
		row(t, shortFamily.name, r, 1.1)
		assert.Less(t, r.mean(), 0.9)
		assert.Greater(t, r.shareWithin(1.1), 0.93) // the rest turn on luck in the first two rounds
	})
	t.Run("random walks", func(t *testing.T) {
		var r ratios
		for seed := range uint64(100) {
			random, walk, steps := rand.New(rand.NewPCG(heldOut, seed)), []float64{100}, make([]float64, 400)
			for i := range steps {
				step := random.NormFloat64()
				walk, steps[i] = append(walk, walk[i]+step), step*step
			}
			r = append(r, rmseRatio(panelTable(walk).squaredErrors(t, aggregator.Auto), steps))
		}
		row(t, "random walk", r, 1.03)
		assert.Less(t, r.worst(), 1.03)
	})
}

// sharedStreams reads a data file. The columns before the outcome are labels, and rows with the same
// labels, but for the first, which is the time, are one stream.
func sharedStreams(t *testing.T, name string) (streams []streamTable, labels [][]string) {
	header, rows := sharedCells(t, "data/"+name+".csv")
	outcome := slices.Index(header, "outcome")
	for _, row := range rows {
		at := slices.IndexFunc(labels, func(seen []string) bool { return slices.Equal(seen, row[1:outcome]) })
		if at < 0 {
			at, streams, labels = len(streams), append(streams, streamTable{}), append(labels, row[1:outcome])
		}
		values, present := cellValues(t, row[outcome:]...)
		for i := range values {
			if !present[i] {
				values[i] = math.NaN()
			}
		}
		streams[at] = streamTable{append(streams[at].forecasts, values[1:]), append(streams[at].outcomes, values[0])}
	}
	return streams, labels
}

func TestAutoBeatsOperaOnRealData(t *testing.T) {
	header, summary := sharedCells(t, "reference/summary.csv")
	var files ratios
	for _, row := range summary {
		if row[1] != "rmse" && row[1] != "mean_pinball" {
			continue
		}
		var losses []float64
		streams, labels := sharedStreams(t, row[0])
		for i, stream := range streams {
			l := stream.learner(t, aggregator.Auto)
			if row[1] == "mean_pinball" {
				tau, _ := cellValues(t, labels[i][1])
				l.loss = pinballLoss(tau[0])
			}
			losses = append(losses, stream.play(l)...)
			l.checkBounds()
		}
		mean := vec.Sum(losses) / float64(len(losses))
		opera, _ := cellValues(t, row[slices.Index(header, "MLpol"):slices.Index(header, "FS")+1]...)
		slices.Sort(opera)
		if row[1] == "mean_pinball" {
			t.Logf("%s: %.4f of opera's best pinball loss", row[0], mean/opera[0])
			assert.Less(t, mean, opera[2], "behind three of opera's six rules")
			continue
		}
		files = append(files, math.Sqrt(mean)/opera[0])
		t.Logf("%s: %.4f of opera's best RMSE", row[0], math.Sqrt(mean)/opera[0])
	}
	t.Logf("geometric mean: %.4f", files.mean())
	assert.Len(t, files, 6)
	assert.LessOrEqual(t, files.mean(), 0.99)
	assert.LessOrEqual(t, files.worst(), 1.02)
}

func TestAutoOnOtherLosses(t *testing.T) {
	// The logistic function turns a stream into probabilities, and a draw into outcomes of 0 or 1.
	chances := func(stream streamTable) streamTable {
		random := rand.New(rand.NewPCG(1, 2))
		stream = stream.mapped(func(_ int, x float64) float64 { return 1 / (1 + math.Exp((100-x)/6)) })
		for round, chance := range stream.outcomes {
			stream.outcomes[round] = math.Floor(chance + random.Float64())
		}
		return stream
	}
	for _, c := range []struct {
		name    string
		loss    aggregator.Loss
		prepare func(streamTable) streamTable
	}{
		{"absolute", experts.Absolute(), streamTable.clone},
		{"percentage", experts.Percentage(), streamTable.clone},
		{"pinball", pinballLoss(0.9), streamTable.clone},
		{"log", experts.Log(), chances},
	} {
		var r ratios
		for seed, family := range streamFamilies {
			stream := c.prepare(family.table(heldOut + uint64(seed)))
			total := func(name aggregator.Name) float64 {
				l := stream.learner(t, name, aggregator.WithLoss(c.loss))
				l.loss = c.loss
				defer l.checkBounds()
				return vec.Sum(stream.play(l))
			}
			r = append(r, total(aggregator.Auto)/min(total(aggregator.MLPol), total(aggregator.BOA)))
		}
		t.Logf("%s: mean %.3f, worst %.3f", c.name, r.mean(), r.worst())
		assert.Less(t, r.mean(), 1.01, c.name)
	}
}

func TestAutoGrowsWealthByRebalancing(t *testing.T) {
	// Cash and a stock that doubles or halves each stay level; half in each gains 6% a round.
	l, random := newLearner(t, aggregator.Auto, 2), rand.New(rand.NewPCG(1, 2))
	l.loss = wealthLoss{}
	growth, best := 0.0, 0.0
	for range 3000 {
		stock := []float64{0.5, 2}[random.IntN(2)]
		growth += math.Log(l.mix([]float64{1, stock}, nil, 0))
		best += math.Log((1 + stock) / 2)
	}
	l.checkBounds()
	assert.Greater(t, growth, 0.9*best)
}

func TestAutoMixesVectors(t *testing.T) {
	var r ratios
	for seed, family := range streamFamilies[:len(streamFamilies)-1] { // all but the sleepers
		// Each round forecasts three consecutive values of the stream at once.
		stream := family.table(heldOut + uint64(seed))
		total := func(name aggregator.Name) (sum float64) {
			l := stream.learner(t, name)
			for at := 0; at+3 <= len(stream.outcomes); at += 3 {
				weights := l.next()
				round := aggregator.Round{Losses: make([]float64, len(weights)), Gradient: make([]float64, len(weights))}
				for k, forecasts := range stream.forecasts[at : at+3] {
					l.round.Observe(l.loss, forecasts, nil, weighted(weights, forecasts), stream.outcomes[at+k])
					floats.Add(round.Losses, l.round.Losses)
					floats.Add(round.Gradient, l.round.Gradient)
					round.MixLoss += l.round.MixLoss
				}
				l.round, sum = round, sum+round.MixLoss
				l.settle(round.MixLoss, round.Losses)
			}
			l.checkBounds()
			return sum
		}
		r = append(r, math.Sqrt(total(aggregator.Auto)/min(total(aggregator.MLPol), total(aggregator.BOA))))
	}
	t.Logf("mean %.3f, worst %.3f", r.mean(), r.worst())
	assert.Less(t, r.mean(), 1.0)
}
