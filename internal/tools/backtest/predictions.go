package backtest

import (
	"cmp"
	"encoding/csv"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weighvane/weighvane/internal/tools/table"
)

// predictionFile writes a CSV row for each row of the table, with the weights that were played.
type predictionFile struct {
	*plan
	csv *csv.Writer
	// places gives the expert of each column of weights: the table's in its order, then built-in ones.
	places []int
	cells  []string
}

func newPredictionFile(w io.Writer, p *plan) *predictionFile {
	f := &predictionFile{plan: p, csv: csv.NewWriter(w)}
	names := slices.Concat(p.source.Experts, slices.Sorted(maps.Keys(p.Model.Experts)))
	if len(names) == 0 {
		names = p.experts
	}
	f.cells = append(f.address("time", "key", "tau"), "outcome", "prediction")
	for _, name := range names {
		f.places, f.cells = append(f.places, p.place(name)), append(f.cells, "weight_"+name)
	}
	_ = f.csv.Write(append(f.cells, "skipped")) // an error lasts, and the next write returns it
	return f
}

// address starts a row with those of the cells that this table has.
func (f *predictionFile) address(time, key, tau string) []string {
	cells := f.cells[:0]
	if f.source.HasTime {
		cells = append(cells, time)
	}
	if f.source.HasKey {
		cells = append(cells, key)
	}
	if f.Model.Quantiles != nil {
		cells = append(cells, tau)
	}
	return cells
}

func (f *predictionFile) write(row *table.Round, a *answer) error {
	levels := make([]int, max(len(f.levels), 1))
	for level := range levels {
		levels[level] = level
	}
	if row.Lines != nil {
		slices.SortFunc(levels, func(a, b int) int { return cmp.Compare(row.Lines[a], row.Lines[b]) })
	}
	for _, level := range levels {
		if err := f.writeLevel(row, a, level); err != nil {
			return err
		}
	}
	return nil
}

func (f *predictionFile) writeLevel(row *table.Round, a *answer, level int) error {
	var tau, prediction string
	if f.levels != nil {
		tau = number(f.levels[level])
	}
	if a.predicted {
		prediction = number(a.numbers[level]) + inert(string(a.label))
	}
	f.cells = append(f.address(inert(row.Time), inert(row.Key), tau), number(row.Outcome)+inert(row.OutcomeLabel), prediction)
	for _, place := range f.places {
		weight := math.NaN()
		if a.predicted {
			weight = a.weights[level*len(f.places)+place]
		}
		f.cells = append(f.cells, number(weight))
	}
	f.cells = append(f.cells, string(a.fault.Reason))
	return f.csv.Write(f.cells)
}

func (f *predictionFile) flush() error {
	if f == nil {
		return nil
	}
	f.csv.Flush()
	return f.csv.Error()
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
