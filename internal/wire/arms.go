package wire

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/engine"
)

// respellings maps the name that a number has in an event to the arm that the settings have for it,
// such as 14.9 to a price that is written 14.90.
type respellings map[string][]byte

// respell returns nil if no arm needs it.
func respell(arms []string) (r respellings) {
	for _, arm := range arms {
		if text := jsontext.Value(arm); text.Kind() != '0' || !text.IsValid() {
			continue
		}
		if name := string(NumberName([]byte(arm))); !slices.Contains(arms, name) {
			if r == nil {
				r = respellings{}
			}
			r[name] = []byte(arm)
		}
	}
	return r
}

func (r respellings) apply(event *engine.Event) {
	event.Choice = r.of(event.Choice)
	event.Expert = r.of(event.Expert)
	for i, name := range event.Eligible {
		event.Eligible[i] = r.of(name)
	}
}

func (r respellings) of(name []byte) []byte {
	if arm, found := r[string(name)]; found {
		return arm
	}
	return name
}
