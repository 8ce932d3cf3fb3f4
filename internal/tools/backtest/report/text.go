package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/tools/backtest"
)

// JSON writes the result as one object.
func JSON(out io.Writer, r *backtest.Result) error {
	return json.MarshalEncode(jsontext.NewEncoder(out, jsontext.WithIndent("  ")), r, json.Deterministic(true))
}

// Text writes the result for a terminal. It ends with the settings that run the model.
func Text(out io.Writer, r *backtest.Result) error {
	w := writer{Result: r, limit: 20}
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n%s\n", w.heading(), w.verdict(&r.Summary))
	if r.Assumption != "" {
		fmt.Fprintln(&text, r.Assumption)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&text, "Warning: %s.\n", warning)
	}
	for _, s := range w.sections() {
		fmt.Fprintf(&text, "\n%s\n", s.Title)
		writeTable(&text, s.Table)
		for _, note := range s.Notes {
			fmt.Fprintf(&text, "  %s\n", note)
		}
	}
	fmt.Fprintf(&text, "\n# Save this as weighvane.yaml, then: weighvane run --config weighvane.yaml\n%s", r.Settings)
	_, err := io.WriteString(out, text.String())
	return err
}

// writeTable sets names to the left and figures to the right, which tabwriter cannot mix.
// A very long name gets a line to itself: cut short, it could look like another.
func writeTable(text *strings.Builder, table [][]string) {
	const widestName = 60
	widths := map[int]int{}
	for _, row := range table {
		for column, cell := range row {
			if width := utf8.RuneCountInString(cell); column > 0 || width <= widestName {
				widths[column] = max(widths[column], width)
			}
		}
	}
	for _, row := range table {
		name := row[0]
		if utf8.RuneCountInString(name) > widestName {
			fmt.Fprintf(text, "  %s\n", name)
			name = ""
		}
		line := fmt.Sprintf("  %-*s", widths[0], name)
		for column, cell := range row[1:] {
			line += fmt.Sprintf("  %*s", widths[column+1], cell)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}
