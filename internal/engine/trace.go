package engine

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strconv"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
	"github.com/weighvane/weighvane/internal/model"
)

// Charts need history, which would cost too much for every key. A model records it for its first
// few keys on each partition; the control watch adds a key, in place of the oldest.
const (
	watchedKeys = 32
	// A trace has up to tracePoints points, evenly spaced, each with the traceExperts heaviest experts.
	tracePoints  = 128
	traceExperts = 16
)

func (k *keyState) watched() bool { return k.watch != 0 && k.shard.WatchCount-k.watch < watchedKeys }

func (k *keyState) startWatch() {
	k.shard.WatchCount++
	k.watch = k.shard.WatchCount
	k.noteWatch()
}

// Point is a learner as it stood after one round.
type Point struct {
	Round uint64 `json:"round"`
	// Time is the log's, in Unix milliseconds; 0 if it had none.
	Time int64 `json:"time"`
	learner.Comparison
	// Regret is the largest against any expert. Limit is its bound plus the measured terms.
	Regret  float64            `json:"regret"`
	Limit   *float64           `json:"limit"`
	Weights map[string]float64 `json:"weights"`
}

// trace is the history of one watched learner.
type trace struct {
	entries.Header
	points []Point
}

func (k *keyState) traceOf(l *learner.Learner) *trace {
	horizon := strconv.AppendInt(nil, int64(l.Horizon), 10)
	return k.shard.cache.Get(k.shard.childName(entries.Trace, []byte(k.text()), horizon)).(*trace)
}

func (k *keyState) dropTraces() {
	for i := range k.learners {
		if l := &k.learners[i]; l.Recent != nil {
			t := k.traceOf(l)
			l.Recent = nil
			t.points = nil
			k.shard.cache.Remove(t)
		}
	}
}

// record notes a learned round of a key that is, or was, watched.
func (k *keyState) record(l *learner.Learner, prediction, outcome input.Datum, intervals []forecast.Interval) {
	if !k.watched() {
		k.dropTraces()
		k.watch = 0
		return
	}
	s := k.shard
	if l.Recent == nil {
		l.Recent = &learner.Recent{}
	}
	if prediction.Shape == input.List && s.model.Form == model.QuantileForm {
		prediction = input.Datum{Shape: input.Number, Number: prediction.List[len(prediction.List)/2]}
	}
	l.Recent.Add(prediction, outcome, intervals)

	// The spacing doubles each time the trace fills, so a learner's millionth round costs nothing.
	n := l.Recent.Count
	spacing := uint64(1) << bits.Len64((n-1)/tracePoints)
	if n%spacing != 0 {
		return
	}
	t := k.traceOf(l)
	if n == 1 {
		t.points = nil // left from before a reset
	}
	t.add(pointOf(s.model, l, s.shownTime()))
	s.cache.Touch(t)
	s.cache.Expect(t, t.Footprint(0))
}

// add appends a point. A full trace first drops every other one, but keeps its start.
func (t *trace) add(p Point) {
	if len(t.points) >= tracePoints {
		for i := 1; i < len(t.points)/2; i++ {
			t.points[i] = t.points[2*i+1]
		}
		t.points = t.points[:len(t.points)/2]
	}
	t.points = append(t.points, p)
}

func pointOf(m *model.Model, l *learner.Learner, now int64) Point {
	p := Point{Round: l.Rounds, Time: now, Comparison: l.Overall(), Weights: map[string]float64{}}
	weights := l.MeanWeights()
	places := make([]int, len(weights))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	for _, place := range places[:min(len(places), traceExperts)] {
		p.Weights[l.Roster.Names[place]] = weights[place]
	}
	if c := l.Certificate(m); c != nil {
		p.Regret = c.Regret
		if c.Bound != nil {
			p.Limit = new(c.Limit())
		}
	}
	return p
}

// Footprint counts each point's map of weights, which is far larger than its stored form.
func (t *trace) Footprint(stored int) int {
	const pointBytes, weightBytes = 250, 45
	size := t.Header.Footprint(stored / 4)
	if n := len(t.points); n > 0 {
		size += n * (pointBytes + weightBytes*len(t.points[n-1].Weights))
	}
	return size
}

func (*trace) Newest() entries.Version { return traceVersion }

func (t *trace) Encode(w *codec.Writer) entries.Version {
	w.Len(len(t.points))
	for _, p := range t.points {
		w.Uint(p.Round)
		w.Int(p.Time)
		p.Encode(w)
		w.Float(p.Regret)
		w.Bool(p.Limit != nil)
		if p.Limit != nil {
			w.Float(*p.Limit)
		}
		w.Len(len(p.Weights))
		for _, name := range slices.Sorted(maps.Keys(p.Weights)) {
			w.Text(name)
			w.Float(p.Weights[name])
		}
	}
	return entries.Version1
}

func (t *trace) Decode(r *codec.Reader, _ entries.Version) {
	t.points = make([]Point, r.Index(tracePoints+1))
	for i := range t.points {
		p := &t.points[i]
		p.Round = r.Uint()
		p.Time = r.Int()
		p.Decode(r)
		p.Regret = r.Float()
		if r.Bool() {
			p.Limit = new(r.Float())
		}
		p.Weights = map[string]float64{}
		for range r.Index(traceExperts + 1) {
			name := r.Text()
			p.Weights[name] = r.Float()
		}
	}
}
