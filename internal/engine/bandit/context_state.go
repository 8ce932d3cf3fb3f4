package bandit

import (
	"slices"

	"github.com/weighvane/weighvane/internal/base/codec"
)

// largestQuantity is beyond the variance of any quantity.
const largestQuantity = 1e120

// ContextBytes estimates the stored size of the regression, which grows as new categories arrive.
func (l *Learner) ContextBytes() int {
	if l.context == nil {
		return 0
	}
	columns := l.context.fit.size()
	return 8 * l.Arms() * (2*triangle(columns) + 2*columns)
}

func (c *contextual) write(w *codec.Writer) {
	w.Int(c.seen)
	w.Int(c.fitted)
	w.Floats(c.shares)
	c.fit.write(w)
	for i := range c.features {
		c.features[i].write(w)
	}
}

// readContext reads what was learned from the features of that time, and drops it unless they are
// the present ones.
func (l *Learner) readContext(r *codec.Reader) {
	names := r.Texts()
	r.Require(len(names) <= MaxFeatures && (len(names) == 0 || l.Arms() <= maxContextArms))
	if len(names) == 0 || r.Failed() {
		return
	}
	c := newContextual(&Config{Context: names, HalfLife: l.config.HalfLife}, l.Arms())
	c.seen = readCount(r)
	c.fitted = readCount(r)
	readAllWithin(r, 0, 1, c.shares)
	c.fit.read(r)
	for i := range c.features {
		c.features[i].read(r, c.fit.size())
	}
	if slices.Equal(names, l.config.Context) {
		l.context = c
	}
}

func (r *regression) write(w *codec.Writer) {
	w.Floats([]float64{r.trials, r.reward, r.squares, r.unexplained})
	w.Floats(r.penalties)
	w.Len(r.size() - 1)
	for _, group := range r.groups[1:] {
		w.Len(group)
	}
	w.Floats(r.shared)
	for _, arm := range r.arms {
		w.Floats(arm.gram)
		w.Floats(arm.moments)
		w.Floats(arm.covariance)
		w.Floats(arm.coefficients)
	}
}

func (r *regression) read(in *codec.Reader) {
	readWithin(in, 0, largestStored, &r.trials, &r.reward, &r.squares, &r.unexplained)
	readAllWithin(in, leastPenalty, largestStored, r.penalties)
	for range in.Index(maxColumns) {
		r.addColumn(in.Index(len(r.penalties)))
	}
	readAllWithin(in, -largestStored, largestStored, r.shared)
	for _, arm := range r.arms {
		readAllWithin(in, -largestStored, largestStored, arm.gram, arm.moments, arm.covariance, arm.coefficients)
	}
}

func (f *feature) write(w *codec.Writer) {
	w.Floats([]float64{f.count, f.variance, f.mean, f.least, f.greatest})
	w.Bool(f.manyValued)
	w.List(f.first)
	w.Len(f.linear)
	w.Len(f.low)
	w.Len(f.high)
	w.Len(f.counted)
	w.Len(len(f.categories))
	for _, c := range f.categories {
		w.Text(c.text)
		w.Float(c.count)
		w.Len(c.column)
	}
}

func (f *feature) read(r *codec.Reader, columns int) {
	readWithin(r, 0, largestQuantity, &f.count, &f.variance)
	readWithin(r, -largestStored, largestStored, &f.mean, &f.least, &f.greatest)
	f.manyValued = r.Bool()
	f.first = make([]float64, r.Index(settlingValues))
	readAllWithin(r, -largestStored, largestStored, f.first)
	f.linear = r.Index(columns)
	f.low = r.Index(columns)
	f.high = r.Index(columns)
	f.counted = r.Index(countMemory)
	f.categories = make([]category, r.Index(maxCategories+maxCandidates+1))
	for i := range f.categories {
		c := &f.categories[i]
		c.text = r.Text()
		readWithin(r, 0, largestStored, &c.count)
		c.column = r.Index(columns)
	}
}

func readAllWithin(r *codec.Reader, low, high float64, lists ...[]float64) {
	for _, list := range lists {
		r.Floats(list)
		for _, v := range list {
			r.Require(v >= low && v <= high)
		}
	}
}
