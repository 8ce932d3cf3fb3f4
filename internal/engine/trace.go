package engine

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strconv"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// Charts need history, which would cost too much for every key. A model records it for its first
// few keys on each partition; the control watch adds a key, in place of the oldest.
const (
	watchedKeys  = 32
	recentLength = 100
	// A trace has up to tracePoints points, evenly spaced, each with the traceExperts heaviest experts.
	tracePoints  = 128
	traceExperts = 16
)

func (k *keyState) watched() bool { return k.watch != 0 && k.model.WatchCount-k.watch < watchedKeys }

func (k *keyState) startWatch() {
	k.model.WatchCount++
	k.watch = k.model.WatchCount
}

// recentRounds holds a watched learner's last predictions and outcomes.
type recentRounds struct {
	// count is the number of rounds since the watch began.
	count uint64
	// pairs is a ring of prediction and outcome.
	pairs []float64
}

func (r *recentRounds) encode(w *codec.Writer) {
	w.Uint(r.count)
	w.List(r.pairs)
}

func (r *recentRounds) decode(in *codec.Reader) {
	r.count, r.pairs = in.Uint(), in.List()
	in.Require(len(r.pairs)%2 == 0 && len(r.pairs) <= 2*recentLength)
}

func (r *recentRounds) add(prediction, outcome float64) {
	if len(r.pairs) < 2*recentLength {
		r.pairs = append(r.pairs, prediction, outcome)
	} else {
		copy(r.pairs[2*(r.count%recentLength):], []float64{prediction, outcome})
	}
}

// Point is a learner as it stood after one round.
type Point struct {
	Round uint64 `json:"round"`
	// Time is the log's, in Unix milliseconds; 0 if it had none.
	Time int64 `json:"time"`
	Comparison
	// Regret is the largest against any expert. Limit is its bound plus the measured terms.
	Regret  float64            `json:"regret"`
	Limit   *float64           `json:"limit"`
	Weights map[string]float64 `json:"weights"`
}

type trace struct {
	header
	points []Point
}

func (e *Engine) trace(k *keyState, l *learner) *trace {
	return e.get(e.childName(traceEntry, k.model, []byte(k.text()), strconv.AppendInt(nil, int64(l.horizon), 10))).(*trace)
}

func (e *Engine) dropTrace(k *keyState, l *learner) {
	if l.recent != nil {
		t := e.trace(k, l)
		l.recent, t.points = nil, nil
		e.remove(t)
	}
}

// record notes a learned round of a key that is, or was, watched.
func (e *Engine) record(k *keyState, l *learner, prediction, outcome Datum) {
	if !k.watched() {
		for i := range k.learners {
			e.dropTrace(k, &k.learners[i])
		}
		k.watch = 0
		return
	}
	if l.recent == nil {
		l.recent = &recentRounds{}
	}
	if prediction.Shape == List && k.model.form == quantileForm {
		prediction = Datum{Shape: Number, Number: prediction.List[len(prediction.List)/2]}
	}
	if prediction.Shape == Number && outcome.Shape == Number {
		l.recent.add(prediction.Number, outcome.Number)
	}
	l.recent.count++

	// The spacing doubles each time the trace fills, so a learner's millionth round costs nothing.
	n := l.recent.count
	spacing := uint64(1) << bits.Len64((n-1)/tracePoints)
	if n%spacing != 0 {
		return
	}
	t := e.trace(k, l)
	if n == 1 {
		t.points = nil // left from before a reset
	}
	if len(t.points) >= tracePoints {
		for i := range len(t.points) / 2 {
			t.points[i] = t.points[2*i+1]
		}
		t.points = t.points[:len(t.points)/2]
	}
	t.points = append(t.points, l.point(k.model, e.now()))
	e.touch(t)
}

func (l *learner) point(m *model, now int64) Point {
	p := Point{Round: l.rounds, Time: now, Comparison: l.overall, Weights: map[string]float64{}}
	weights := l.meanWeights()
	places := make([]int, len(weights))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	for _, place := range places[:min(len(places), traceExperts)] {
		p.Weights[l.roster.names[place]] = weights[place]
	}
	if c := l.certificate(m); c != nil {
		if p.Regret = c.Regret; c.Bound != nil {
			p.Limit = new(*c.Bound + c.Measured + c.Drift)
		}
	}
	return p
}

func (t *trace) encode(w *codec.Writer) {
	w.Len(len(t.points))
	for _, p := range t.points {
		w.Uint(p.Round)
		w.Int(p.Time)
		w.Floats([]float64{p.Learner, p.Even, p.Regret})
		if w.Bool(p.Limit != nil); p.Limit != nil {
			w.Float(*p.Limit)
		}
		w.Len(len(p.Weights))
		for _, name := range slices.Sorted(maps.Keys(p.Weights)) {
			w.Text(name)
			w.Float(p.Weights[name])
		}
	}
}

func (t *trace) decode(r *codec.Reader) {
	t.points = make([]Point, r.Index(tracePoints+1))
	for i := range t.points {
		p := Point{Round: r.Uint(), Time: r.Int(), Comparison: Comparison{r.Float(), r.Float()}, Regret: r.Float(), Weights: map[string]float64{}}
		if r.Bool() {
			p.Limit = new(r.Float())
		}
		for range r.Index(traceExperts + 1) {
			name := r.Text()
			p.Weights[name] = r.Float()
		}
		t.points[i] = p
	}
}
