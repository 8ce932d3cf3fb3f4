package wire

import (
	"fmt"
	"math"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
)

func (d *Decoder) assign(t target, v *value) {
	if t.member != nil {
		d.assignMember(t, v)
		return
	}
	switch event := d.event; t.field {
	case modelField:
		if name := d.textOf(t, v); len(name) > 0 {
			event.Model = name
		}
	case keyField:
		event.Key = d.textOf(t, v)
	case idField:
		event.ID = d.textOf(t, v)
	case unitField:
		event.Unit = d.textOf(t, v)
	case choiceField:
		event.Choice = d.textOf(t, v)
	case expertField:
		event.Expert = d.textOf(t, v)
	case opField:
		event.Op = engine.Op(d.textOf(t, v))
	case valueField:
		event.Value = d.datumOf(t, v)
	case pField:
		event.P = d.datumOf(t, v)
	case quietField:
		event.Quiet = d.flagOf(t, v)
	case allField:
		event.All = d.flagOf(t, v)
	case horizonField:
		whole := v.Shape == input.Number && v.Number == math.Trunc(v.Number) && 0 <= v.Number && v.Number <= input.MaxHorizon
		if whole {
			event.Horizon = int(v.Number)
		} else if v.kind != 'n' {
			d.refuse(t, fmt.Sprintf("must be a whole number from 0 to %d", input.MaxHorizon))
		}
	case typeField:
		d.eventType = *v
	case timeField:
		d.time = *v
	case nowField:
		d.now = *v
	case eventIDField:
		event.EventID = v.name()
		event.BadEventID = v.kind != '"' && v.kind != '0' && v.kind != 'n'
	}
}

func (d *Decoder) assignMember(t target, v *value) {
	// A feature that no formula could use is as harmless as an unknown field.
	if t.field != featuresField {
		d.datumOf(t, v)
	}
	*d.newMember(t.field) = input.Named{Name: t.member, Datum: v.Datum}
}

func (d *Decoder) newMember(f field) *input.Named {
	d.named[f] = append(d.named[f], input.Named{})
	return &d.named[f][len(d.named[f])-1]
}

func (d *Decoder) textOf(t target, v *value) []byte {
	if v.kind != '"' && v.kind != '0' && v.kind != 'n' {
		d.refuse(t, "must be text or a number")
	}
	return v.name()
}

func (d *Decoder) datumOf(t target, v *value) input.Datum {
	if v.unusable {
		d.refuse(t, "must be a number, a list of numbers or a label")
	}
	return v.Datum
}

func (d *Decoder) flagOf(t target, v *value) bool {
	if v.kind != 'n' && (v.Shape != input.Number || v.Number != 0 && v.Number != 1) {
		d.refuse(t, "must be true or false")
	}
	return v.Number == 1
}

// finish judges the fields whose meaning depends on others.
func (d *Decoder) finish() {
	event := d.event
	if len(d.arms) > 0 {
		d.arms[string(event.Model)].apply(event)
	}
	// Someone else's topic may have a type field of its own, even one that says tick or control.
	ours := !d.matched || d.typeMapped
	switch name := d.eventType.spelling; {
	case string(name) == "outcome":
	case string(name) == "advice":
		event.Type = engine.AdviceEvent
	case string(name) == "predict":
		event.Type = engine.PredictEvent
	case string(name) == "unseen" && event.Value.Shape == input.Absent:
		event.Type = engine.UnseenEvent
	case !ours:
	case string(name) == "control":
		event.Type = engine.ControlEvent
		event.Now = d.now.kind != 0 && d.flagOf(target{field: nowField}, &d.now)
	case string(name) == "tick":
		event.Type = engine.TickEvent
		d.finishTick()
	case d.eventType.Shape != input.Absent || d.eventType.unusable:
		d.refuse(target{field: typeField}, "must be outcome, advice, predict, control or tick")
	}
}

func (d *Decoder) finishTick() {
	if d.time.kind == 0 || d.time.kind == 'n' {
		return
	}
	at, err := time.Parse(time.RFC3339, string(d.time.spelling))
	if err != nil || at.UnixMilli() <= 0 {
		d.refuse(target{field: timeField}, `must be a time after 1970 with its zone, such as "2026-01-05T10:00:00Z"`)
	}
	d.event.Time = at.UnixMilli()
	identifyTick(d.event)
}
