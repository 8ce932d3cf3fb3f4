package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"iter"
	"regexp"
	"slices"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/backtest"
	"github.com/weighvane/weighvane/internal/tools/backtest/trace"
)

const (
	// pageRows limits the page's tables of keys and experts.
	pageRows = 5000
	// printedRounds is how many rounds, over all keys, are listed on paper without being asked for.
	printedRounds = 1000
	// pageSpells is how many spells in the lead all keys share, though each has at least leastSpells.
	pageSpells, leastSpells = 600, 6
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	style string
	//go:embed page.js
	script string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{"phrases": phrases}).Parse(pageText))
	flagPattern  = regexp.MustCompile(`--[a-z]+(-[a-z]+)*`)
)

// phrase is some words, and the flag that follows them, if any.
type phrase struct{ Words, Flag string }

// phrases sets a sentence's flags apart, so that no line breaks within one.
func phrases(sentence string) []phrase {
	var all []phrase
	from := 0
	for _, at := range flagPattern.FindAllStringIndex(sentence, -1) {
		all = append(all, phrase{sentence[from:at[0]], sentence[at[0]:at[1]]})
		from = at[1]
	}
	return append(all, phrase{Words: sentence[from:]})
}

// page is what the template shows.
type page struct {
	Source, Heading, Verdict, Assumption, Settings string
	Warnings                                       []string
	// Limits names what the page leaves out in order to stay small.
	Limits   []string
	Sections []section
	Experts  []string
	// Keys makes each when it is written, so that only one is in memory.
	Keys  iter.Seq[keyPage]
	Keyed bool

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

// keyPage is the part of the page about one key.
type keyPage struct {
	ID, Previous, Next string
	Name, Verdict      string
	Notes              []string
	Lead               lead
	Charts             []chart
	Calibration        *calibration
	Rounds             section
	// Listed tells whether the table of rounds is open from the start, and so printed.
	Listed bool
	// Forecast and Weight head the table of experts in a round. Forecast is empty if there are none to show.
	Forecast, Weight string
	Readout          readout
}

// Page writes the result as an HTML page that needs no other file. Its script only adds ways to look things up.
func Page(out io.Writer, r *backtest.Result, source string) error {
	w := pageWriter(r)
	hash := sha256.Sum256([]byte(script))
	p := page{
		Source: escaped(source), Heading: w.heading(), Verdict: w.verdict(&r.Summary), Assumption: r.Assumption, Settings: r.Settings,
		Warnings: r.Warnings, Limits: w.limits(), Sections: w.sections(), Keys: w.keyPages, Keyed: len(r.Keys) > 1,
		Style: template.CSS(style), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	for _, name := range r.Names {
		p.Experts = append(p.Experts, escaped(name))
	}
	buffered := bufio.NewWriter(out)
	if err := pageTemplate.Execute(buffered, p); err != nil {
		return err
	}
	return buffered.Flush()
}

func pageWriter(r *backtest.Result) writer {
	w := writer{Result: r, limit: pageRows, anchors: map[string]string{}}
	for i, k := range r.Trace.Keys {
		w.anchors[keyName(k.Name)] = fmt.Sprint("key-", i+1)
	}
	return w
}

func (w writer) limits() []string {
	var limits []string
	if charted := len(w.Trace.Keys); charted < len(w.Keys) {
		limits = append(limits, fmt.Sprintf(
			"To stay small, this page charts only the first %s of the table's %s. To chart another, run the backtest with --where COLUMN=KEY.",
			grouped(charted), counted(len(w.Keys), "key")))
	}
	if slices.ContainsFunc(w.Trace.Keys, func(k *trace.Key) bool { return k.Stride > 1 }) {
		limits = append(limits, fmt.Sprintf(
			"To stay small, this page holds at most %s rounds of %s, so its charts skip some. Totals and spells in the lead count every round, and --out writes them all.",
			grouped(trace.Room(len(w.Names))), counted(len(w.Names), "expert")))
	}
	return limits
}

// keyPages yields the charted keys in the order of their table.
func (w writer) keyPages(yield func(keyPage) bool) {
	traces, kept := map[string]*trace.Key{}, 0
	for _, k := range w.Trace.Keys {
		traces[k.Name] = k
		kept += len(k.Points)
	}
	keys := []*backtest.KeyResult{{Key: w.Trace.Keys[0].Name}}
	if len(w.Keys) > 1 {
		keys = slices.DeleteFunc(w.keysByGain(), func(k *backtest.KeyResult) bool { return traces[k.Key] == nil })
	}
	for i, k := range keys {
		p := newCourse(w, traces[k.Key]).page(max(pageSpells/len(keys), leastSpells))
		p.ID, p.Listed = w.anchors[keyName(k.Key)], kept <= printedRounds
		if len(w.Keys) > 1 {
			p.Name, p.Verdict = keyName(k.Key), w.verdict(&k.Summary)
		}
		if i > 0 {
			p.Previous = w.anchors[keyName(keys[i-1].Key)]
		}
		if i+1 < len(keys) {
			p.Next = w.anchors[keyName(keys[i+1].Key)]
		}
		if !yield(p) {
			return
		}
	}
}

func (c *course) page(spells int) keyPage {
	p := keyPage{Lead: c.lead(spells), Charts: c.charts(), Calibration: c.calibration(), Rounds: c.rounds(), Forecast: "Forecast", Weight: "Weight"}
	p.Readout = c.readout(p.Charts)
	p.Rounds.Title = "List of the " + counted(len(c.key.Points), "round")
	if c.key.Stride > 1 {
		p.Rounds.Title += " shown"
		p.Notes = append(p.Notes, fmt.Sprintf("One round in %s is shown, of %s. Each value is that round's own.", grouped(c.key.Stride), grouped(c.key.Rounds)))
	}
	p.Notes = append(p.Notes, c.axis.Notes...)
	switch {
	case c.Loss == model.ZeroOne:
		p.Forecast = ""
	case len(c.Levels) > 1:
		p.Forecast, p.Weight = capital(c.predictionName((len(c.Levels)-1)/2)), "Mean weight over quantiles"
	}
	return p
}
