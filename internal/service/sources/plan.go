package sources

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/wire"
)

var (
	// copiedFields go into the event as the record has them.
	copiedFields = []string{"horizon", "quiet", "unit", "event_id", "eligible", "choice", "p"}
	// objectFields hold values by name. They are mapped whole, or member by member.
	objectFields = []string{"advice", "losses", "features"}
	otherFields  = []string{"type", "key", "id", "value", "expert", "forecast", "forecasts"}

	// usualFields are read under their own names unless they are mapped.
	usualFields = map[model.Kind][]string{
		model.Series:   {"type", "key", "id", "value", "quiet", "features"},
		model.Ensemble: {"type", "key", "id", "value", "quiet", "features", "advice", "losses", "horizon"},
		model.Bandit:   {"type", "key", "id", "value", "quiet", "features", "unit", "event_id", "eligible", "choice", "p"},
	}
)

// A plan is a source's settings made ready to apply.
type plan struct {
	*Source
	name string
	places
	where *filter
	// operation is the op of a Debezium envelope, and whole a record that may be a bare number.
	operation, whole *place
	// mapped holds the places that the setting fields names. One that is turned off is nil.
	mapped map[string]*place
	// required are the mapped fields without which a record must not become an event.
	required []string
	// forecast is one expert's forecast or, if listed, its forecasts for the horizons in order.
	expert, forecast *place
	listed           bool
	constant         jsontext.Value
	targets          []target
}

// A target says how to make one model's events.
type target struct {
	model string
	// opening is the event's text up to and including its model.
	opening []byte
	// takesKafkaKey is set where the record's Kafka key stands in for a missing key.
	takesKafkaKey             bool
	eventType, key, id, value *place
	copied                    []member
	objects                   []object
}

// A member is a place whose value goes into the event under a name.
type member struct {
	// label is the name in quotes, with its colon.
	label []byte
	*place
}

// An object is a field that is put together from members.
type object struct {
	label   []byte
	members []member
}

func labelOf(name string) []byte { return append(quote(nil, name), ':') }

func quote[T string | []byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // Bytes that are not UTF-8 are written as U+FFFD.
	return dst
}

func newPlan(name string, source *Source, models model.Models) (*plan, *model.SettingError) {
	p := &plan{Source: source, name: name, mapped: map[string]*place{}}
	if err := cmp.Or(p.parseFields(), p.checkForecasts(models)); err != nil {
		return nil, err
	}
	if source.Where != "" {
		var err error
		p.where, err = compileFilter(source.Where, &p.places)
		if err != nil {
			return nil, wrongSetting("where", "%v", err)
		}
	}
	if source.Value != "" {
		p.constant = quote(nil, source.Value)
		if literal := jsontext.Value(source.Value); literal.IsValid() && strings.ContainsRune("0tf", rune(literal.Kind())) {
			p.constant = literal
		}
	}
	if len(source.Fields) == 0 && source.Value == "" {
		p.whole = p.parse(wholeValue)
	}
	for _, model := range source.Models {
		p.targets = append(p.targets, p.newTarget(model, models[model].Kind))
	}
	return p, nil
}

func (p *plan) parseFields() *model.SettingError {
	for _, field := range slices.Sorted(maps.Keys(p.Fields)) {
		at, text := []string{"fields", field}, p.Fields[field]
		object, member, isMember := strings.Cut(field, ".")
		known := slices.Concat(otherFields, copiedFields, objectFields)
		switch {
		case isMember && (member == "" || !slices.Contains(objectFields, object)), !isMember && !slices.Contains(known, field):
			return wrong(at, "is not one of %s, advice.NAME, losses.NAME or features.NAME", strings.Join(known, ", "))
		case isMember && p.Fields[object] != "":
			return wrong(at, "contradicts fields.%s: map the whole or its members", object)
		case field == "type" && text != "" && p.Type != "":
			return wrong(at, "contradicts type: keep one")
		case text == "":
			p.mapped[field] = nil
			continue
		}
		p.mapped[field] = p.parse(text)
		if p.mapped[field] == nil || strings.Count(text, everyItem) > 1 {
			return wrong(at, "%q is not a path such as reading.kwh, points[*].kwh or $key.meter", text)
		}
		path := wire.ParsePath(text)
		if after := slices.Index(path, "after"); p.operation == nil && (after == 0 || after == 1 && path[0] == "payload") {
			p.operation = p.add("op", append(path[:after], "op"))
		}
	}
	p.expert, p.forecast = p.mapped["expert"], cmp.Or(p.mapped["forecast"], p.mapped["forecasts"])
	p.listed = p.maps("forecasts")
	for _, field := range []string{"key", "id", "expert"} {
		// A reward can name its unit in place of its decision.
		if p.mapped[field] != nil && (field != "id" || p.mapped["unit"] == nil) {
			p.required = append(p.required, field)
		}
	}
	return nil
}

// maps reports whether the settings map a field, or any member of it.
func (p *plan) maps(field string) bool {
	for name, place := range p.mapped {
		if place != nil && (name == field || strings.HasPrefix(name, field+".")) {
			return true
		}
	}
	return false
}

func (p *plan) checkForecasts(models model.Models) *model.SettingError {
	switch {
	case p.listed && p.maps("forecast"):
		return wrong([]string{"fields", "forecasts"}, "contradicts fields.forecast: keep one")
	case p.listed && !p.Leads():
		return wrong([]string{"fields", "forecasts"}, "needs type: advice")
	case p.Step != 0 && (!p.listed || p.IDFormat != timeIDs || p.Step < 0):
		return wrongSetting("step", "is the time between the horizons of fields.forecasts, and needs that and id_format: time")
	case p.forecast == nil && p.maps("expert"):
		return wrong([]string{"fields", "expert"}, "needs fields.forecast or fields.forecasts")
	case p.forecast == nil:
		return nil
	case p.maps("advice"):
		return wrongSetting("fields", "forecast and advice contradict each other: keep one")
	case slices.ContainsFunc(p.Models, func(name string) bool { return !models[name].Kind.Traits().TakesAdvice }):
		return wrongSetting("models", "forecasts need models of kind ensemble")
	}
	return nil
}

func (p *plan) newTarget(modelName string, kind model.Kind) target {
	find := func(field string) *place {
		place, mapped := p.mapped[field]
		if mapped || !p.readsUsual(field, kind) {
			return place
		}
		return p.parse(field)
	}
	_, keyMapped := p.mapped["key"]
	t := target{
		model: modelName, opening: quote([]byte(`{"model":`), modelName), takesKafkaKey: !keyMapped && kind.Traits().KeyFromRecord,
		eventType: find("type"), key: find("key"), id: find("id"), value: find("value"),
	}
	for _, field := range slices.Concat(copiedFields, objectFields) {
		if place := find(field); place != nil && (field != "horizon" || !p.listed) {
			t.copied = append(t.copied, member{labelOf(field), place})
		}
	}
	for _, field := range objectFields {
		o := object{label: labelOf(field)}
		for _, name := range slices.Sorted(maps.Keys(p.mapped)) {
			if own, belongs := strings.CutPrefix(name, field+"."); belongs && p.mapped[name] != nil {
				o.members = append(o.members, member{labelOf(own), p.mapped[name]})
			}
		}
		if o.members != nil {
			t.objects = append(t.objects, o)
		}
	}
	return t
}

// readsUsual reports whether a field that is not mapped is looked for under its own name. It is
// not where other settings take its place: an analytics record's own id is that of no decision.
func (p *plan) readsUsual(field string, kind model.Kind) bool {
	switch {
	case field == "type" && p.Type != "",
		field == "value" && (p.Value != "" || p.Type == advice),
		field == "id" && p.maps("unit"),
		field == "advice" && p.forecast != nil:
		return false
	}
	return slices.Contains(usualFields[kind], field) && !p.maps(field)
}
