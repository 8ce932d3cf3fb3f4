package evaluate

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/base/plural"
)

// WriteJSON writes the result as one JSON object.
func (r *Result) WriteJSON(w io.Writer) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent("  ")), r)
}

// WriteText writes a table for each experiment.
func (r *Result) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, x := range r.Experiments {
		x.writeText(&text)
	}
	measure := "rewards"
	if r.Cost {
		measure = "costs"
	}
	fmt.Fprintf(&text, "Figures are mean %s per decision, with 95%% intervals. SNIPS, the self-normalized\n"+
		"estimate, is usually the steadier. ESS is the effective sample size.\n", measure)
	if r.Pinned > 0 {
		fmt.Fprintf(&text, "Left out: %s, pinned or with a probability of 1.\n", plural.Counted(r.Pinned, "decision"))
	}
	if r.Repeats+r.Others > 0 {
		fmt.Fprintf(&text, "Passed over: %s, %s.\n", plural.Counted(r.Repeats, "identical repeat"), plural.Counted(r.Others, "other record"))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (x *Experiment) writeText(text *strings.Builder) {
	if x.Model != "" {
		fmt.Fprintf(text, "Model %s: ", printable(x.Model))
	}
	fmt.Fprintf(text, "%s among %s", plural.Counted(x.Decisions, "decision"), plural.Counted(len(x.Arms), "arm"))
	if x.Keys > 1 {
		fmt.Fprintf(text, ", over %d keys", x.Keys)
	} else if x.Key != "" {
		fmt.Fprintf(text, ", for key %s", printable(x.Key))
	}
	text.WriteString("\n\n")

	// Enough decimals for three digits of the logged mean, so that columns line up.
	decimals := 0
	for size := math.Abs(x.Logged.SNIPS.High); size < 100 && decimals < 12; size *= 10 {
		decimals++
	}
	estimate := func(e Estimate) string {
		return fmt.Sprintf("%.*f\t%.*f to %.*f", decimals, e.Value, decimals, e.Low, decimals, e.High)
	}
	columns := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "Policy\tDecisions\tSNIPS\tInterval\tIPS\tInterval\tESS")
	rows := func(prefix string, policies ...Policy) {
		for _, p := range policies {
			fmt.Fprintf(columns, "%s%s\t%d\t%s\t%s\t%.0f\n", prefix, printable(p.Name), p.Decisions, estimate(p.SNIPS), estimate(p.IPS), p.EffectiveSize)
		}
	}
	rows("", x.Logged, x.EvenSplit)
	rows("rule ", x.Rules...)
	rows("arm ", x.Arms...)
	_ = columns.Flush() // a strings.Builder never fails
	text.WriteString("\n")
	for _, warning := range x.Warnings {
		fmt.Fprintf(text, "Warning: %s\n\n", warning)
	}
}

// printable keeps a name from acting on the terminal.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(name)
	}
	return name
}
