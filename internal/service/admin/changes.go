package admin

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/weighvane/weighvane/internal/model"
)

// Changes holds the models that differ between two editions of the settings. Leaving out the
// others keeps a record small however many models there are.
type Changes map[string]Change

// Change is one model's settings before and after. Nil means that there is no such model.
type Change struct {
	From *model.Settings `json:"from"`
	To   *model.Settings `json:"to"`
}

// Between returns what turns one edition into another, which is empty if they are the same.
func Between(before, after model.Models) Changes {
	changes := Changes{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if change := (Change{Lookup(before, name), Lookup(after, name)}); !Same(change.From, change.To) {
			changes[name] = change
		}
	}
	return changes
}

// Applied returns a copy of the models with the changes made.
func (c Changes) Applied(models model.Models) model.Models {
	changed := model.Models{}
	maps.Copy(changed, models)
	for name, change := range c {
		set(changed, name, change.To)
	}
	return changed
}

// Lookup returns a copy of a model's settings, or nil.
func Lookup(models model.Models, name string) *model.Settings {
	if settings, found := models[name]; found {
		return &settings
	}
	return nil
}

func set(models model.Models, name string, settings *model.Settings) {
	if settings == nil {
		delete(models, name)
	} else {
		models[name] = *settings
	}
}

// Same compares settings, which may be nil, as they are stored.
func Same(a, b *model.Settings) bool {
	textA, _ := json.Marshal(a) // checked settings hold only finite numbers
	textB, _ := json.Marshal(b)
	return bytes.Equal(textA, textB)
}
