package backtest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weighvane/weighvane/internal/engine/forecast"
	"github.com/weighvane/weighvane/internal/tools/timeline"
)

// predictionFile puts rows in the table's order, whatever the order in which they were forecast.
type predictionFile struct {
	mutex sync.Mutex
	out   *bufio.Writer
	// next is the index of the round to write, and early holds the text of later ones.
	next  int
	early map[int]string
}

// newPredictionFile returns nil if the plan asks for none.
func newPredictionFile(p *plan) *predictionFile {
	if p.Predictions == nil {
		return nil
	}
	f := &predictionFile{out: bufio.NewWriterSize(p.Predictions, 64<<10), early: map[int]string{}}
	_, _ = f.out.Write(newPredictionWriter(p).header()) // an error lasts, and the next write returns it
	return f
}

func (f *predictionFile) put(index int, text []byte) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if index != f.next {
		f.early[index] = string(text)
		return nil
	}
	_, err := f.out.Write(text)
	for f.next++; err == nil && f.early[f.next] != ""; f.next++ {
		_, err = f.out.WriteString(f.early[f.next])
		delete(f.early, f.next)
	}
	return err
}

func (f *predictionFile) flush() error {
	if f == nil {
		return nil
	}
	return f.out.Flush()
}

// predictionWriter words a round as CSV: a row for each level, with the weights that were used.
// Each text lasts until the next.
type predictionWriter struct {
	*plan
	// names are the experts of the columns of weights: the table's in its order, then built-in ones.
	names  []string
	places []int
	cells  []string
	text   bytes.Buffer
	csv    *csv.Writer
}

func newPredictionWriter(p *plan) *predictionWriter {
	w := &predictionWriter{plan: p, names: slices.Concat(p.source.Experts, slices.Sorted(maps.Keys(p.Model.Experts)))}
	if len(w.names) == 0 {
		w.names = p.experts
	}
	for _, name := range w.names {
		w.places = append(w.places, p.place(name))
	}
	w.csv = csv.NewWriter(&w.text)
	return w
}

func (w *predictionWriter) header() []byte {
	w.cells = append(w.address("time", "key", "cutoff", "horizon", "tau"), "outcome", "prediction")
	for _, level := range w.intervalLevels() {
		w.cells = append(w.cells, "lo_"+forecast.LevelPercent(level), "hi_"+forecast.LevelPercent(level))
	}
	for _, name := range w.names {
		w.cells = append(w.cells, "weight_"+name)
	}
	w.endRow("skipped")
	return w.text.Bytes()
}

func (w *predictionWriter) endRow(last string) {
	w.cells = append(w.cells, last)
	_ = w.csv.Write(w.cells) // a buffer takes everything
	w.csv.Flush()
}

// address starts a row with those of the cells that this table has.
func (w *predictionWriter) address(time, key, cutoff, horizon, tau string) []string {
	cells := w.cells[:0]
	if w.source.HasTime {
		cells = append(cells, time)
	}
	if w.source.HasKey {
		cells = append(cells, key)
	}
	if w.source.HasCutoff || w.source.HasTime && w.Model.Horizons != nil {
		cells = append(cells, cutoff)
	}
	if w.hasHorizons() {
		cells = append(cells, horizon)
	}
	if w.Model.Quantiles != nil {
		cells = append(cells, tau)
	}
	return cells
}

func (w *predictionWriter) round(row *timeline.Row, a *predictionSink) []byte {
	levels := make([]int, max(len(w.levels), 1))
	for level := range levels {
		levels[level] = level
	}
	if len(row.Lines) > 0 {
		slices.SortFunc(levels, func(a, b int) int { return cmp.Compare(row.Lines[a], row.Lines[b]) })
	}
	w.text.Reset()
	for _, level := range levels {
		w.writeLevel(row, a, level)
	}
	return w.text.Bytes()
}

func (w *predictionWriter) writeLevel(row *timeline.Row, a *predictionSink, level int) {
	var tau, prediction string
	if w.levels != nil {
		tau = number(w.levels[level])
	}
	if a.predicted {
		prediction = number(a.numbers[level]) + inert(string(a.label))
	}
	w.cells = w.address(inert(row.Time), inert(row.Key), inert(row.Cutoff), strconv.Itoa(row.Horizon), tau)
	w.cells = append(w.cells, number(row.Outcome)+inert(row.OutcomeLabel), prediction)
	for i := range w.Model.Intervals {
		if a.predicted && len(a.intervals) > 0 {
			w.cells = append(w.cells, number(a.intervals[i].Low), number(a.intervals[i].High))
		} else {
			w.cells = append(w.cells, "", "")
		}
	}
	for _, place := range w.places {
		weight := math.NaN()
		if a.predicted {
			weight = a.weights[level*len(w.places)+place]
		}
		w.cells = append(w.cells, number(weight))
	}
	w.endRow(string(a.fault.Reason))
}

// number writes the fewest digits that read back as the same number, and nothing for NaN.
func number(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return ""
	case size >= 1e-5 && size < 1e16:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

var signedNumber = regexp.MustCompile(`^[-+]\d+(\.\d+)?$`)

// inert keeps a spreadsheet from running a user's text as a formula.
func inert(text string) string {
	if text != "" && strings.ContainsRune("=+-@", rune(text[0])) && !signedNumber.MatchString(text) {
		return "'" + text
	}
	return text
}
