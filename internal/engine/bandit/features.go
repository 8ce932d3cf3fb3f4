package bandit

import (
	"math"
	"slices"
	"strings"
)

// Limits on a learner with context, whatever values arrive.
const (
	// MaxFeatures limits the listed features.
	MaxFeatures = 200
	// MaxCategoryBytes is how much of a category's text tells it apart.
	MaxCategoryBytes = 128
	// maxContextArms limits the arms.
	maxContextArms = 100
	// maxColumns limits the regression's columns, and maxCells its arms × columns².
	maxColumns = 256
	maxCells   = 1 << 20
	// maxCategories limits one feature's categories that have a column, and maxCandidates those
	// that are counted in case they come to deserve one.
	maxCategories = 32
	maxCandidates = 32
)

const (
	// farthest bounds a quantity, in standard deviations from its mean.
	farthest = 4
	// outlying bounds it where it changes the mean and variance.
	outlying = 12
	// bandEdge is where a quantity starts to count as low or high, in standard deviations.
	bandEdge = 0.6
	// scaleMemory is about how many values a quantity's mean and variance follow.
	scaleMemory = 100_000
	// settlingValues is how many values a quantity's scale needs before outliers can be told.
	settlingValues = 20
	// countMemory is about how many values a category's count covers.
	countMemory = 10_000
	// takeoverMargin is how much more than twice as often a category must have been seen to take
	// another's column, so that rare ones do not keep replacing each other.
	takeoverMargin = 10
)

// Value is one feature of one decision: a quantity or a category. The zero Value is a missing
// feature, which counts as a category of its own.
type Value struct {
	IsNumber bool
	Number   float64 // finite, and of a size up to 1e50
	Category string
}

// feature turns one feature's raw values into columns. Column 0 is the intercept, so 0 means none.
type feature struct {
	// A quantity has a column for its standard score and, once it has had more than two
	// values, one each for being low and being high.
	count, mean, variance float64
	least, greatest       float64
	manyValued            bool
	first                 []float64 // its values, until there are settlingValues
	linear, low, high     int

	categories []category
	counted    int // values since the categories' counts were halved
}

type category struct {
	text   string
	count  float64
	column int
}

// columns hands out the regression's columns.
type columns interface {
	// add returns a new column for the feature, or 0 if there is no room.
	add(f *feature) int
	// forget empties a column that is to get another meaning.
	forget(column int)
}

func (f *feature) hasColumn() bool {
	return f.linear > 0 || slices.ContainsFunc(f.categories, func(c category) bool { return c.column > 0 })
}

// encode sets the value's columns in x, which is 0 there.
func (f *feature) encode(x []float64, v Value) {
	if !v.IsNumber {
		if i := f.find(v.Category); i >= 0 {
			x[f.categories[i].column] = 1
		}
		return
	}
	if f.variance == 0 {
		return
	}
	z := f.score(v.Number)
	x[f.linear] = z
	if z < -bandEdge {
		x[f.low] = 1
	} else if z > bandEdge {
		x[f.high] = 1
	}
}

func (f *feature) score(v float64) float64 {
	return within((v-f.mean)/math.Sqrt(f.variance), -farthest, farthest)
}

func (f *feature) find(text string) int {
	return slices.IndexFunc(f.categories, func(c category) bool { return c.text == text })
}

func (f *feature) observe(v Value, room columns) {
	if v.IsNumber {
		f.observeNumber(v.Number, room)
	} else {
		f.observeCategory(v.Category, room)
	}
}

func (f *feature) observeNumber(v float64, room columns) {
	if f.count == 0 {
		f.least, f.greatest = v, v
	}
	if f.linear == 0 {
		f.linear = room.add(f)
	}
	f.manyValued = f.manyValued || f.least < f.greatest && v != f.least && v != f.greatest
	if f.manyValued && f.high == 0 {
		f.high = room.add(f)
	}
	if f.manyValued && f.low == 0 {
		f.low = room.add(f)
	}
	f.least, f.greatest = min(f.least, v), max(f.greatest, v)

	// One absurd value must not flatten all the others.
	if f.count < settlingValues {
		f.first = append(f.first, v)
	} else if f.variance > 0 {
		reach := float64(outlying * math.Sqrt(f.variance))
		v = min(max(v, f.mean-reach), f.mean+reach)
	}
	f.addToScale(v)
	if len(f.first) == settlingValues {
		f.settle()
	}
}

// settle takes the scale anew from the first values, without any that lie far from the rest.
func (f *feature) settle() {
	slices.Sort(f.first)
	low, high := f.first[2], f.first[len(f.first)-3]
	if reach := float64(farthest * (high - low)); reach > 0 {
		f.count, f.mean, f.variance = 0, 0, 0
		for _, v := range f.first {
			f.addToScale(min(max(v, low-reach), high+reach))
		}
	}
	f.first = nil
}

func (f *feature) addToScale(v float64) {
	gap := v - f.mean
	f.count = min(f.count+1, scaleMemory)
	f.mean += gap / f.count
	f.variance = float64((1 - 1/f.count) * (f.variance + gap*gap/f.count))
}

func (f *feature) observeCategory(text string, room columns) {
	f.counted++
	if f.counted >= countMemory {
		f.counted = 0
		for i := range f.categories {
			f.categories[i].count = float64(f.categories[i].count / 2)
		}
	}
	i := f.find(text)
	if i < 0 {
		i = f.admit(text)
	}
	c := &f.categories[i]
	c.count++
	if c.column > 0 {
		return
	}
	rarest, placed := f.rarest(true)
	if placed < maxCategories {
		c.column = room.add(f)
	}
	if c.column == 0 && rarest != nil && c.count > float64(2*rarest.count)+takeoverMargin {
		c.column, rarest.column = rarest.column, 0
		room.forget(c.column)
	}
}

// admit starts to count a category, if need be in place of the rarest that has no column.
func (f *feature) admit(text string) int {
	if rarest, waiting := f.rarest(false); waiting >= maxCandidates {
		// Dropping it from the front and adding at the back gives each newcomer time to recur.
		i := f.find(rarest.text)
		f.categories = slices.Delete(f.categories, i, i+1)
	}
	f.categories = append(f.categories, category{text: strings.Clone(text)})
	return len(f.categories) - 1
}

// rarest returns the least seen of the categories with or without a column, and their number.
func (f *feature) rarest(withColumn bool) (rarest *category, count int) {
	for i := range f.categories {
		c := &f.categories[i]
		if (c.column > 0) != withColumn {
			continue
		}
		count++
		if rarest == nil || c.count < rarest.count {
			rarest = c
		}
	}
	return rarest, count
}
