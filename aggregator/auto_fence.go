package aggregator

import (
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	fenceRatio  = 10   // a forecast is absurd this many usual distances from the round's median
	fenceGain   = 0.05 // gives the usual distances a memory of about 20 rounds
	firstFence  = 5    // times the median's own size: the fence while no usual distance is known
	pairDoubt   = 4    // widens the fence of two experts, between whom only the latest outcome can judge
	reachMargin = 3    // an expert that strayed and was right may next stray this many times as far
)

// fence keeps an absurd forecast out of the mix in its own round, before the outcome shows it up.
type fence struct {
	rounds    float64
	deviation float64 // the usual distance of a forecast from the mix
	miss      float64 // the usual distance of the outcome from the mix
	outcome   float64 // the latest
	// reach is how far from the median each expert has earned the right to be. It is nil until one has.
	reach []float64

	// Scratch, made when a forecast first strays.
	sorted []float64
	inside []bool
}

// width is how far from the median a forecast may lie, however closely the others agree.
func (f *fence) width(median float64) float64 {
	usual, first := fenceRatio*max(f.deviation, f.miss), firstFence*math.Abs(median)
	if usual == 0 {
		return first
	}
	return max(usual, first/(1+float64(f.rounds*f.rounds)))
}

// bounds returns the median forecast and how far from it one may lie. The width is 0 if there is no telling.
func (f *fence) bounds(forecasts []float64, awake []bool) (median, width float64) {
	values := slices.Grow(f.sorted[:0], len(forecasts)+1)
	for i, x := range forecasts {
		if takesPart(awake, i) {
			values = append(values, x)
		}
	}
	f.sorted = values
	doubt := 1.0
	if len(values) == 2 {
		if f.rounds == 0 {
			return 0, 0
		}
		doubt = pairDoubt
		values = append(values, f.outcome) // of two that disagree, neither is a majority
	}
	median = middle(values)
	for i, x := range values {
		values[i] = math.Abs(x - median)
	}
	return median, max(doubt*f.width(median), fenceRatio*middle(values))
}

// middle sorts values and returns their median.
func middle(values []float64) float64 {
	slices.Sort(values)
	return float64((values[(len(values)-1)/2] + values[len(values)/2]) / 2)
}

// screening is the fence of one round.
type screening struct {
	inside        []bool // awake and not absurd; nil means all
	median, width float64
	strays        bool
}

func (a *auto) screen(forecasts []float64, awake []bool) screening {
	f, s := &a.fence, screening{inside: awake}
	forecasts = forecasts[:a.size]
	low, high := lossRange(forecasts, awake)
	switch {
	case a.events.likely() && low >= 0 && high <= 1:
		return s // the one model that sees a rare event coming is far from the others, and mostly wrong
	case a.events.likely() && a.events.active && f.rounds > 1/fenceGain:
		s.median, s.width = 0.5, 1 // a number well outside [0, 1] is no chance
	case high-low <= f.width(0):
		return s
	default:
		s.median, s.width = f.bounds(forecasts, a.voters(awake))
	}
	s.strays = s.width > 0 && max(high-s.median, s.median-low) > s.width
	if !s.strays {
		return s
	}
	f.inside = f.inside[:0]
	for i, x := range forecasts {
		width := s.width
		if f.reach != nil {
			width = max(width, f.reach[i])
		}
		f.inside = append(f.inside, takesPart(awake, i) && math.Abs(x-s.median) <= width)
	}
	if slices.Contains(f.inside, true) {
		s.inside = f.inside
	}
	return s
}

// voters returns the experts whose forecasts set the fence. One that is known to be broken could
// side with an absurd forecast, so it is left out if two others remain.
func (a *auto) voters(awake []bool) []bool {
	playing, count := a.players(awake), 0
	for _, plays := range playing {
		if plays {
			count++
		}
	}
	if count < 2 {
		return awake
	}
	return playing
}

func (a *auto) Screen(dst, forecasts []float64, awake []bool) {
	a.Weights(dst, a.screen(forecasts, awake).inside)
}

// scoreStrays widens the reach of an expert that strayed and beat the median, so that one who
// alone foresees real jumps gets past the fence. Using its reach in vain narrows it.
func (f *fence) scoreStrays(s screening, round *Round, experts int) {
	for i, x := range round.Forecasts[:experts] {
		distance := math.Abs(x - s.median)
		switch {
		case !takesPart(round.Awake, i) || distance <= s.width:
		case math.Abs(x-round.Outcome) < math.Abs(s.median-round.Outcome):
			if f.reach == nil {
				f.reach = make([]float64, experts)
			}
			f.reach[i] = max(f.reach[i], reachMargin*distance)
		case f.reach != nil && distance <= f.reach[i]:
			f.reach[i] = min(f.reach[i], reachMargin*distance) / 2
		}
	}
}

// learn follows the usual distances, as far as the round is believed.
func (f *fence) learn(l *lesson, forecasts []float64, mix, outcome float64) {
	sum, count := 0.0, 0.0
	for i, x := range forecasts {
		if takesPart(l.playing, i) {
			sum += math.Abs(x - mix)
			count++
		}
	}
	f.rounds++
	gain := max(fenceGain, 1/f.rounds) * l.belief
	f.deviation += float64(gain * (sum/count - f.deviation))
	f.miss += float64(gain * (math.Abs(outcome-mix) - f.miss))
	f.outcome = outcome
}

func (f *fence) join() {
	if f.reach != nil {
		f.reach = append(f.reach, 0)
	}
}

func (f *fence) remove(expert int) {
	if f.reach != nil {
		f.reach = slices.Delete(f.reach, expert, expert+1)
	}
}

func (f *fence) write(w *codec.Writer) {
	w.Floats([]float64{f.rounds, f.deviation, f.miss, f.outcome})
	w.Bool(f.reach != nil)
	w.Floats(f.reach)
}

func (f *fence) read(r *codec.Reader, experts int) {
	*f = fence{rounds: r.Float(), deviation: r.Float(), miss: r.Float(), outcome: r.Float()}
	if r.Bool() {
		f.reach = make([]float64, experts)
		r.Floats(f.reach)
	}
	sound := func(x float64) bool { return 0 <= x && x <= largestStored }
	r.Require(sound(f.rounds) && sound(f.deviation) && sound(f.miss) && sound(math.Abs(f.outcome)))
	for _, reach := range f.reach {
		r.Require(sound(reach))
	}
}
