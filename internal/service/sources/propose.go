package sources

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/stream"
)

// likelyNames holds, for each field of an event, what records tend to call it, the likeliest first.
// Letter case and separators are ignored.
var likelyNames = map[string][]string{
	"key":      {"key", "uniqueid", "seriesid", "series", "meter", "meterid", "sensor", "sensorid", "device", "deviceid", "location", "store", "storeid", "sku", "region", "site", "symbol"},
	"id":       {"targettime", "target", "targetenddate", "targetdate", "validtime", "ds", "measuredat", "readat", "time", "timestamp", "datetime", "date", "at", "ts"},
	"expert":   {"expert", "modelname", "modelid", "model", "forecaster", "method", "job"},
	"forecast": {"forecast", "yhat", "prediction", "predicted", "pred", "forecasts", "predictions", "yhats"},
	"horizon":  {"horizon", "step", "lead", "leadtime", "stepsahead", "h"},
	"value":    {"value", "outcome", "y", "actual", "observation", "observed", "reading", "reward"},
	"unit":     {"unit", "userid", "customerid", "visitorid", "anonymousid", "user"},
	"event_id": {"eventid", "messageid", "insertid", "uuid"},
	"event":    {"event", "eventname", "eventtype", "action"},
}

// A Proposal is a guess at the settings of a source.
type Proposal struct {
	Name string
	Source
	// Kind is the kind of model that the records suit.
	Kind model.Kind
	// others describes the fields that were not used.
	others []string
}

// Propose guesses a source's settings from the names and values in some of its records.
func Propose(ctx context.Context, name, topic string, records []stream.Record, models model.Models, registry *format.Registry) (*Proposal, error) {
	seen, err := survey(ctx, records, registry)
	if err != nil {
		return nil, err
	}
	p := &Proposal{Name: name, Source: Source{Topic: topic, Format: seen.format, Fields: map[string]string{}}}
	g := guesser{Proposal: p, columns: seen.columns}
	g.guess(seen.keyed)
	for _, c := range g.columns {
		p.others = append(p.others, fmt.Sprintf("%s = %.40s", c.path, c.values[0]))
	}
	for _, modelName := range slices.Sorted(maps.Keys(models)) {
		// Readings suit the ensemble that they are the outcomes of, as well as a series.
		if kind := models[modelName].Kind; kind == p.Kind || p.Kind == model.Series && kind == model.Ensemble && p.Models == nil {
			p.Models = []string{modelName}
		}
	}
	return p, nil
}

// guesser gives the columns their parts. Each is taken out of columns once it has one.
type guesser struct {
	*Proposal
	columns []*column
}

func (g *guesser) guess(keyed bool) {
	g.Kind = model.Series
	switch {
	case g.assign("forecast", g.named("forecast", isNumber)), g.assign("forecasts", g.named("forecast", isList)):
		g.Kind, g.Type = model.Ensemble, advice
		g.assign("expert", g.named("expert", isName))
	case g.named("expert", isName) != nil && g.named("horizon", isNumber) != nil && g.assign("forecast", g.named("value", isNumber)):
		g.Kind, g.Type = model.Ensemble, advice
		g.assign("expert", g.named("expert", isName))
	case g.named("event", isName) != nil && g.assign("unit", g.named("unit", isName)):
		g.guessReward()
		return
	}
	if g.Fields["forecast"] != "" {
		g.assign("horizon", g.named("horizon", isNumber))
	}
	if g.assign("id", cmp.Or(g.named("id", isInstant), g.first(isInstant))) {
		g.IDFormat = timeIDs
	}
	hasKey := g.assign("key", cmp.Or(g.named("key", isName), g.first(func(c *column) bool { return c.matchesKey == len(c.values) })))
	if !hasKey && keyed {
		g.Fields["key"] = kafkaKey
	}
	if g.Type == "" {
		g.assign("value", cmp.Or(g.named("value", isNumber), g.first(isFraction), g.first(isNumber)))
	}
}

var conversionName = regexp.MustCompile(`(?i)purchas|order|conver|subscri|sign.?up`)

// guessReward takes for the conversion the rarest kind of event, of those that are named like one if any are.
func (g *guesser) guessReward() {
	g.Kind, g.Value = model.Bandit, "1"
	g.assign("event_id", g.named("event_id", isName))
	event := g.named("event", isName)
	counts := map[string]int{}
	for _, value := range event.values {
		counts[string(value)]++
	}
	kinds := slices.Sorted(maps.Keys(counts))
	if slices.ContainsFunc(kinds, conversionName.MatchString) {
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return !conversionName.MatchString(kind) })
	}
	rarest := slices.MinFunc(kinds, func(a, b string) int { return counts[a] - counts[b] })
	g.Where = event.path + " == " + rarest
}

func (g *guesser) assign(field string, c *column) bool {
	if c == nil {
		return false
	}
	g.Fields[field] = c.path
	g.columns = slices.DeleteFunc(g.columns, func(other *column) bool { return other == c })
	return true
}

func (g *guesser) first(fits func(*column) bool) *column {
	if i := slices.IndexFunc(g.columns, fits); i >= 0 {
		return g.columns[i]
	}
	return nil
}

func (g *guesser) named(field string, fits func(*column) bool) *column {
	for _, name := range likelyNames[field] {
		if c := g.first(func(c *column) bool { return slices.Contains(c.names, name) && fits(c) }); c != nil {
			return c
		}
	}
	return nil
}

// mostly lets a few bad records pass, which any real topic has.
func (c *column) mostly(is func(jsontext.Value) bool) bool {
	count := 0
	for _, v := range c.values {
		if is(v) {
			count++
		}
	}
	return 3*count > 2*len(c.values)
}

func isNumber(c *column) bool {
	return c.mostly(func(v jsontext.Value) bool { return v.Kind() == '0' })
}
func isList(c *column) bool { return c.mostly(func(v jsontext.Value) bool { return v.Kind() == '[' }) }

func isName(c *column) bool {
	return c.mostly(func(v jsontext.Value) bool { return v.Kind() == '"' || v.Kind() == '0' })
}

func isFraction(c *column) bool {
	return isNumber(c) && slices.ContainsFunc(c.values, func(v jsontext.Value) bool { return slices.Contains(v, '.') })
}

func isInstant(c *column) bool {
	return c.mostly(func(v jsontext.Value) bool {
		_, ok := instantOf(v)
		return ok
	})
}

// YAML returns the proposal as a block for the settings file.
func (p *Proposal) YAML() string {
	lines := []string{"sources:", "  " + scalar(p.Name) + ":"}
	add := func(name, value string) {
		if value != "" {
			lines = append(lines, "    "+name+": "+value)
		}
	}
	add("topic", scalar(p.Topic))
	add("format", string(p.Format))
	if p.Models == nil {
		add("models", "[MODEL]   # add a model of kind "+string(p.Kind))
	} else {
		add("models", "["+scalar(p.Models[0])+"]")
	}
	add("where", scalar(p.Where))
	add("type", p.Type)
	add("id_format", p.IDFormat)
	add("value", p.Value)
	if len(p.Fields) > 0 {
		lines = append(lines, "    fields:")
	}
	for _, field := range slices.Sorted(maps.Keys(p.Fields)) {
		add("  "+field, scalar(p.Fields[field]))
	}
	for _, other := range p.others[:min(len(p.others), maxOthers)] {
		lines = append(lines, "    # not used: "+strings.Map(Printable, other))
	}
	return strings.Join(lines, "\n")
}

const maxOthers = 12

var plainScalar = regexp.MustCompile(`^([a-zA-Z_][\w.-]*|\$key)?$`)

// scalar writes a record's text so that the settings read it as that text, and never as YAML or as
// the name of an environment variable.
func scalar(text string) string {
	text = strings.ReplaceAll(text, "${", "$${")
	switch {
	case plainScalar.MatchString(text) && !strings.EqualFold(text, "null"):
		return text
	case strings.Map(Printable, text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

// Printable is for strings.Map. It replaces what a terminal would not show as it is.
func Printable(r rune) rune {
	if strconv.IsPrint(r) {
		return r
	}
	return '?'
}
