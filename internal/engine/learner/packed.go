package learner

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Pack writes the predictions of one round, without their number. Most are like the one before
// them, and of those it writes only the horizon, the revision and the numbers.
func Pack(w *codec.Writer, predictions []Prediction) {
	for i := range predictions {
		p := &predictions[i]
		alike := i > 0 && p.isLike(&predictions[i-1])
		w.Bool(alike)
		if !alike {
			p.Encode(w)
			continue
		}
		w.Len(p.Horizon)
		w.Uint(p.revision)
		w.Packed(p.Forecasts)
		w.Packed(p.weights)
	}
}

// Unpack fills in predictions from what Pack wrote.
func Unpack(r *codec.Reader, w *Workspace, predictions []Prediction) {
	for i := 0; i < len(predictions) && !r.Failed(); i++ {
		p := &predictions[i]
		alike := r.Bool()
		r.Require(!alike || i > 0)
		if !alike || i == 0 {
			p.Decode(r, w)
			continue
		}
		*p = predictions[i-1].Clone()
		p.Horizon = r.Index(input.MaxHorizon + 1)
		p.revision = r.Uint()
		r.Packed(p.Forecasts)
		r.Packed(p.weights)
		r.Require(p.fits(w.model))
	}
}

// isLike compares all that Encode writes and Pack leaves out.
func (p *Prediction) isLike(q *Prediction) bool {
	return p.Form == q.Form && p.Form != model.ArmForm && p.Width == q.Width && p.Roster.equal(q.Roster) &&
		p.hasSleepers == q.hasSleepers && slices.Equal(p.Awake, q.Awake) && slices.Equal(p.labels, q.labels) &&
		len(p.weights) == len(q.weights) && p.choice == q.choice && p.shadows == q.shadows &&
		p.Controls == q.Controls && p.Pinned == q.Pinned && p.Quiet == q.Quiet
}
