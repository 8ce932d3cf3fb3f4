package evaluate

import (
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/weighvane/weighvane/internal/engine/bandit"
	"github.com/weighvane/weighvane/internal/tools/table"
)

const (
	// maxFeatureValues limits decisions × features, and maxContextKeys the keys of a replay with context.
	maxFeatureValues = 20_000_000
	maxContextKeys   = 100
	largestFeature   = 1e50
)

func quantity(v float64) bandit.Value {
	if math.IsNaN(v) {
		return bandit.Value{}
	}
	return bandit.Value{IsNumber: true, Number: min(max(v, -largestFeature), largestFeature)}
}

// rowContext reads a row's features. A cell that is no number is a category.
func rowContext(rows *table.Reader, columns []int) ([]bandit.Value, error) {
	values := make([]bandit.Value, len(columns))
	for i, column := range columns {
		if number, notNumber := rows.Number(column); notNumber == nil {
			values[i] = quantity(number)
			continue
		}
		text, err := rows.Text(column)
		if err != nil {
			return nil, err
		}
		values[i].Category = text
	}
	return values, nil
}

// context reads a line's features, from its features object as in a score, or else its own fields.
func (o object) context(names []string) []bandit.Value {
	if len(names) == 0 {
		return nil
	}
	var features object
	if json.Unmarshal(o["features"], &features) != nil {
		features = o
	}
	values := make([]bandit.Value, len(names))
	for i, name := range names {
		switch value := features[name]; value.Kind() {
		case '"':
			values[i].Category = features.text(name)
		case 't':
			values[i] = quantity(1)
		case 'f':
			values[i] = quantity(0)
		case '0':
			number, _ := strconv.ParseFloat(string(value), 64) // one too large is infinite, and is clamped
			values[i] = quantity(number)
		}
	}
	return values
}

// checkContext refuses a feature that no decision has, which is most likely misspelled.
func (l *Log) checkContext() error {
	names := l.options.Context
	seen := make([]bool, len(names))
	for _, x := range l.experiments {
		for i, v := range x.contexts {
			seen[i%len(names)] = seen[i%len(names)] || v != bandit.Value{}
		}
	}
	for i, name := range names {
		if !seen[i] {
			return fmt.Errorf("no decision has the feature %q, which --context names", name)
		}
	}
	return nil
}
