// Package sources turns the records of other people's topics into events. It holds the settings of
// a source and the mapping that they describe. Package relay moves the events into the log.
package sources

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/sources/format"
)

// Settings holds the sources by name.
type Settings map[string]Source

// Source is the settings of one source.
type Source struct {
	Topic  string      `json:"topic"`
	Format format.Name `json:"format"`
	// From is where a new source starts: earliest, or by default latest.
	From     string   `json:"from"`
	Where    string   `json:"where"`
	Models   []string `json:"models"`
	Type     string   `json:"type"`
	IDFormat string   `json:"id_format"`
	// Step is the time between the horizons of a list of forecasts.
	Step model.Duration `json:"step"`
	// Fields gives the path in the record of each field of the event.
	Fields map[string]string `json:"fields"`
	// Value is the outcome of records that hold none.
	Value string `json:"value"`
}

// The values of From, Type and IDFormat that mean something other than the default.
const (
	Earliest = "earliest"
	advice   = "advice"
	predict  = "predict"
	timeIDs  = "time"
)

// Leads reports whether a source's events open rounds. Of records with the same timestamp, these go first.
func (s *Source) Leads() bool { return s.Type == advice || s.Type == predict }

// IsDraft reports whether the settings name a topic, and say nothing of what its records hold.
func (s *Source) IsDraft() bool {
	return s.Topic != "" && len(s.Fields) == 0 && s.Type == "" && s.Value == "" && s.Where == ""
}

// Names returns the sources' names in order.
func (s Settings) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Groups returns the sources that must be read together, because they share a model directly or
// through others. Each group is in order of name, and so are the groups.
func (s Settings) Groups() [][]string {
	var groups [][]string
	for _, name := range s.Names() {
		group := []string{name}
		groups = slices.DeleteFunc(groups, func(other []string) bool {
			shares := slices.ContainsFunc(s.Models(other), func(model string) bool { return slices.Contains(s[name].Models, model) })
			if shares {
				group = append(group, other...)
			}
			return shares
		})
		groups = append(groups, slices.Sorted(slices.Values(group)))
	}
	slices.SortFunc(groups, slices.Compare)
	return groups
}

// Models returns the models that the named sources feed, in order.
func (s Settings) Models(names []string) []string {
	var models []string
	for _, name := range names {
		models = append(models, s[name].Models...)
	}
	return slices.Compact(slices.Sorted(slices.Values(models)))
}

// Surroundings is what the rest of the settings say that a source depends on.
type Surroundings struct {
	Models model.Models
	// DefaultModel is the model of events that name none, if there is one.
	DefaultModel string
	EventsTopic  string
	HasRegistry  bool
}

var (
	sourceName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,100}$`)
	topicName  = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)
)

// Complete checks the sources and fills in their defaults. The error's path starts at a source's name.
func (s Settings) Complete(around Surroundings) *model.SettingError {
	for _, name := range s.Names() {
		source := s[name]
		if !sourceName.MatchString(name) {
			return wrong([]string{name}, "a source's name is 1 to 100 letters, digits, '.', '_' or '-'")
		}
		source.Format = format.Name(cmp.Or(strings.ToLower(string(source.Format)), "json"))
		if source.Models == nil && around.DefaultModel != "" {
			source.Models = []string{around.DefaultModel}
		}
		err := cmp.Or(source.checkWords(around), source.checkModels(around.Models))
		if err == nil {
			_, err = newPlan(name, &source, around.Models)
		}
		if err != nil {
			return wrong(append([]string{name}, err.Path...), "%s", err.Reason)
		}
		s[name] = source
	}
	return nil
}

func wrong(path []string, format string, args ...any) *model.SettingError {
	return &model.SettingError{Path: path, Reason: fmt.Sprintf(format, args...)}
}

func wrongSetting(name, format string, args ...any) *model.SettingError {
	return wrong([]string{name}, format, args...)
}

func (s *Source) checkWords(around Surroundings) *model.SettingError {
	switch {
	case s.Topic == "":
		return wrongSetting("topic", "is required")
	case !topicName.MatchString(s.Topic):
		return wrongSetting("topic", "%q is not a topic's name: use 1 to 249 letters, digits, '.', '_' or '-'", s.Topic)
	case s.Topic == around.EventsTopic:
		return wrongSetting("topic", "is the same as kafka.topics.events, so each event would be read again without end")
	case !slices.Contains([]format.Name{format.JSON, format.Avro, format.Protobuf}, s.Format):
		return wrongSetting("format", "%q is not json, avro or protobuf; for JSON Schema use json", s.Format)
	case s.Format != format.JSON && !around.HasRegistry:
		return wrongSetting("format", "%s needs schema_registry.url", s.Format)
	case !slices.Contains([]string{"", Earliest, "latest"}, s.From):
		return wrongSetting("from", "%q is not earliest or latest", s.From)
	case !slices.Contains([]string{"", "outcome", advice, predict}, s.Type):
		return wrongSetting("type", "%q is not outcome, advice or predict", s.Type)
	case s.IDFormat != "" && s.IDFormat != timeIDs:
		return wrongSetting("id_format", "%q is not time; leave it out to take ids as they are", s.IDFormat)
	case s.Value != "" && s.Leads():
		return wrongSetting("value", "is for outcomes, and contradicts type: %s", s.Type)
	}
	return nil
}

func (s *Source) checkModels(models model.Models) *model.SettingError {
	known := strings.Join(slices.Sorted(maps.Keys(models)), ", ")
	if len(s.Models) == 0 {
		return wrongSetting("models", "is required: list those of %s that the records are for; `weighvane check` proposes the rest of a source that has only a topic", known)
	}
	for i, name := range s.Models {
		switch settings, exists := models[name]; {
		case !exists:
			return wrongSetting("models", "%q is not one of %s", name, known)
		case slices.Contains(s.Models[:i], name):
			return wrongSetting("models", "names %s twice", name)
		case s.Type == advice && !settings.Kind.Traits().TakesAdvice:
			return wrongSetting("type", "advice needs a model of kind ensemble, and %s is a %s", name, settings.Kind)
		}
	}
	return nil
}
