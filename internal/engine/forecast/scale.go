package forecast

import "github.com/weighvane/weighvane/internal/base/codec"

const (
	fastGain = 0.15
	slowGain = 0.01
	// A size counts for at most glitchRatio usual sizes. Each that is cut down widens that limit, by
	// a relief that soon fades, so that a lasting change of scale gets in.
	glitchRatio = 10
	reliefRatio = 4
	reliefDecay = 0.9
	maxRelief   = 1e100
	// slowLag is how far the slow mean may stay above the fast one, when the scale falls.
	slowLag = 30
	// A scale from the first youngCount sizes began on a glitch if one of them is startRatio times smaller.
	youngCount = 8
	startRatio = 1000
)

// scale is the usual size of a quantity: the average of a fast and a slow mean, safe from glitches.
type scale struct {
	fast, slow float64
	count      float64 // of sizes, from the first that was not 0
	relief     float64
}

func (s *scale) usual() float64 { return float64((s.fast + s.slow) / 2) }

// observe reports whether the size shows that the scale began on a glitch. It then starts again.
func (s *scale) observe(size float64) (restarted bool) {
	restarted = size > 0 && s.count < youngCount && s.slow > startRatio*size
	if restarted || s.slow == 0 {
		*s = scale{}
	}
	limit := glitchRatio * s.usual() * (1 + s.relief)
	if s.count > 0 && size > limit {
		size = limit
		s.relief = min(reliefRatio*(1+s.relief), maxRelief)
	} else {
		s.relief = min(reliefDecay*s.relief, glitchRatio)
	}
	s.count++
	s.fast += float64(max(fastGain, 1/s.count) * (size - s.fast))
	s.slow += float64(max(slowGain, 1/s.count) * (size - s.slow))
	if size > 0 {
		s.slow = min(s.slow, slowLag*s.fast)
	}
	return restarted
}

// relative returns how far a size is above the usual one, as a share of it: from -1 to 19.
func (s *scale) relative(size float64) float64 {
	if s.usual() == 0 {
		return 0
	}
	return min(size/s.usual(), 2*glitchRatio) - 1
}

func (s *scale) write(w *codec.Writer) { w.Floats([]float64{s.fast, s.slow, s.count, s.relief}) }

func (s *scale) read(r *codec.Reader) { *s = scale{readSize(r), readSize(r), readSize(r), readSize(r)} }
