package aggregator

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
)

const (
	snapshotsPerDelay = 3
	maxSnapshots      = snapshotsPerDelay + 2
	maxAge            = 1 << 30
	delayGain         = 0.05 // how fast the usual delay follows the latest
	leastDelay        = 0.01 // a usual delay below this counts as none
)

// lateness remembers the weights that the members held of late, so that the blend can judge them
// on those. Their latest weights have seen outcomes that were unknown when a late round was
// predicted. Where errors last, that makes the fastest member look best even when it is the worst.
type lateness struct {
	delay     float64    // the usual one, in rounds
	snapshots []snapshot // newest first; none while outcomes are on time
}

// snapshot holds, for each expert, its weight under each member.
type snapshot struct {
	age     int // in updates
	weights [][members]float32
}

// takeSnapshot records the members' weights before an update, if it is time to.
func (a *auto) takeSnapshot(delay int) {
	t := &a.late
	n := len(t.snapshots)
	if n == 0 && delay <= 0 || n > 0 && float64(t.snapshots[0].age)*snapshotsPerDelay < t.delay-0.5 {
		return
	}
	// The slice keeps the memory of a dropped snapshot beyond its end.
	n = min(n+1, maxSnapshots)
	t.snapshots = slices.Grow(t.snapshots[:n-1], 1)[:n]
	weights := slices.Grow(t.snapshots[n-1].weights[:0], a.experts())[:a.size]
	copy(t.snapshots[1:], t.snapshots)
	t.snapshots[0] = snapshot{weights: weights}

	a.weigh(nil)
	for m := range members {
		perSum := 1 / a.sums[m]
		for i, score := range a.scores(m) {
			weights[i][m] = float32(score * perSum)
		}
	}
}

// advance ends an update of a round that was so late. The rule has learned about this many rounds.
func (t *lateness) advance(delay int, rounds float64) {
	if len(t.snapshots) == 0 {
		return
	}
	gain := max(delayGain, 1/max(1, rounds))
	t.delay += float64(gain * (float64(min(max(delay, 0), maxAge)) - t.delay))
	if t.delay < leastDelay {
		t.delay, t.snapshots = 0, t.snapshots[:0]
		return
	}
	for k := range t.snapshots {
		t.snapshots[k].age = min(t.snapshots[k].age+1, maxAge)
	}
	oldEnough := slices.IndexFunc(t.snapshots, func(s snapshot) bool { return float64(s.age) >= t.delay-0.5 })
	if oldEnough >= 0 {
		t.snapshots = t.snapshots[:oldEnough+1]
	}
}

// held returns the newest snapshot that a round so late cannot have leaked into, or else the oldest.
func (t *lateness) held(delay int) [][members]float32 {
	for _, s := range t.snapshots {
		if s.age >= delay {
			return s.weights
		}
	}
	return t.snapshots[len(t.snapshots)-1].weights
}

// asHeld returns a late round as the blend met it: the places where the members' weights of that
// time put them, with the blend's own mix of those at 0, and the slope there.
func (a *auto) asHeld(l *lesson, delay int) (places [members]float64, slope float64) {
	weights := a.late.held(delay)
	places = weighedPlaces(weights, l.experts)
	if l.playing != nil {
		for m, sum := range sumsOf(weights, l.playing) {
			if sum > 0 {
				places[m] /= sum
			} else {
				places[m] = l.members[m] // all its weight was on experts that are now absent
			}
		}
	}
	centre := 0.0
	for m, place := range &places {
		centre += float64(a.parts[m] * place)
	}
	for m := range places {
		places[m] -= centre
	}
	return places, l.slope + float64(2*l.curvature*centre)
}

// weighedPlaces sums the experts' places by each member's weights. Sums in registers take half the time of those in an array.
func weighedPlaces(weights [][members]float32, places []float64) [members]float64 {
	var s0, s1, s2, s3, s4, s5, s6 float64
	for i, place := range places[:len(weights)] {
		w := &weights[i]
		s0 += float64(float64(w[0]) * place)
		s1 += float64(float64(w[1]) * place)
		s2 += float64(float64(w[2]) * place)
		s3 += float64(float64(w[3]) * place)
		s4 += float64(float64(w[4]) * place)
		s5 += float64(float64(w[5]) * place)
		s6 += float64(float64(w[6]) * place)
	}
	return [...]float64{s0, s1, s2, s3, s4, s5, s6}
}

// sumsOf returns each member's weight on the experts that play.
func sumsOf(weights [][members]float32, playing []bool) (sums [members]float64) {
	for i := range weights {
		if takesPart(playing, i) {
			for m, weight := range &weights[i] {
				sums[m] += float64(weight)
			}
		}
	}
	return sums
}

func (t *lateness) join() {
	for k := range t.snapshots {
		t.snapshots[k].weights = append(t.snapshots[k].weights, [members]float32{})
	}
}

func (t *lateness) remove(expert int) {
	for k := range t.snapshots {
		weights := slices.Delete(t.snapshots[k].weights, expert, expert+1)
		for m, sum := range sumsOf(weights, nil) {
			for i := 0; i < len(weights) && sum > 0; i++ {
				weights[i][m] = float32(float64(weights[i][m]) / sum)
			}
		}
		t.snapshots[k].weights = weights
	}
}

// snapshotBytes is what a snapshot stores for each expert.
const snapshotBytes = 4 * members

func (t *lateness) write(w *codec.Writer) {
	w.Len(len(t.snapshots))
	if len(t.snapshots) > 0 {
		w.Float(t.delay)
	}
	for _, s := range t.snapshots {
		w.Len(s.age)
		w.Len(snapshotBytes * len(s.weights))
		b := *w
		for i := range s.weights {
			for _, weight := range &s.weights[i] {
				b = binary.LittleEndian.AppendUint32(b, math.Float32bits(weight))
			}
		}
		*w = b
	}
}

func (t *lateness) read(r *codec.Reader, experts int) {
	*t = lateness{snapshots: make([]snapshot, r.Index(maxSnapshots+1))}
	if len(t.snapshots) > 0 {
		t.delay = r.Float()
		r.Require(0 <= t.delay && t.delay <= maxAge)
	}
	for k := range t.snapshots {
		s := &t.snapshots[k]
		s.age = r.Index(maxAge + 1)
		stored := r.Bytes()
		r.Require(len(stored) == snapshotBytes*experts)
		s.weights = make([][members]float32, len(stored)/snapshotBytes)
		for at := range members * len(s.weights) {
			weight := math.Float32frombits(binary.LittleEndian.Uint32(stored[4*at:]))
			r.Require(0 <= weight && weight < 2)
			s.weights[at/members][at%members] = weight
		}
	}
}
