package learner

import (
	"math"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
)

// Context is the listed features of one decision. It never changes.
type Context struct {
	values []bandit.Value
	// listed is the model's fingerprint of the list at the time.
	listed uint32
}

// NewContext copies those of an event's features that the model lists. One that is neither a
// finite number nor text is missing.
func NewContext(m *model.Model, features []input.Named) Context {
	if len(m.Settings.Context) == 0 {
		return Context{}
	}
	c := Context{make([]bandit.Value, len(m.Settings.Context)), m.ContextFingerprint}
	for i := range features {
		feature := &features[i]
		place, listed := m.ContextPlaces[string(feature.Name)]
		switch {
		case !listed:
		case len(feature.Text) > 0:
			c.values[place] = bandit.Value{Category: string(feature.Text[:min(len(feature.Text), bandit.MaxCategoryBytes)])}
		case feature.Shape == input.Number && math.Abs(feature.Number) <= math.MaxFloat64:
			c.values[place] = bandit.Value{IsNumber: true, Number: input.Saturate(feature.Number)}
		}
	}
	return c
}

// IsEmpty is true for the decisions of a model that lists no features.
func (c Context) IsEmpty() bool { return c.values == nil }

// Values returns the features in the order of the model's list, or nil if that has changed since.
func (c Context) Values(m *model.Model) []bandit.Value {
	if c.listed != m.ContextFingerprint || len(c.values) != len(m.Settings.Context) {
		return nil
	}
	return c.values
}

// Encode writes the stored form.
func (c Context) Encode(w *codec.Writer) {
	w.Len(len(c.values))
	w.Uint(uint64(c.listed))
	for _, v := range c.values {
		w.Bool(v.IsNumber)
		if v.IsNumber {
			w.Float(v.Number)
		} else {
			w.Text(v.Category)
		}
	}
}

// DecodeContext reads what Encode wrote.
func DecodeContext(r *codec.Reader) Context {
	count := r.Index(bandit.MaxFeatures + 1)
	c := Context{listed: uint32(r.Uint())}
	for range count {
		v := bandit.Value{IsNumber: r.Bool()}
		if v.IsNumber {
			v.Number = r.Float()
			r.Require(math.Abs(v.Number) <= input.MaxMagnitude)
		} else {
			v.Category = r.Text()
		}
		c.values = append(c.values, v)
	}
	return c
}

// StoredBytes estimates the size of the stored form.
func (c Context) StoredBytes() (total int) {
	for _, v := range c.values {
		total += 9 + len(v.Category)
	}
	return total
}

// ContextBytes estimates the stored size of what a bandit has learned from features.
func (l *Learner) ContextBytes() int { return l.policy.(*allocation).arms.ContextBytes() }

// Footprint estimates the bytes in memory beyond those of the stored form.
func (c Context) Footprint() int { return 32 * len(c.values) }
