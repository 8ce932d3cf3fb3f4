package sources

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/stream"
)

// A survey looks no further into records than this.
const (
	maxColumns     = 500
	maxSurveyDepth = 6
)

// A column is one path, and the values other than null that a sample has there.
type column struct {
	path string
	// names are the last name of the path and the last two together, as likelyNames spells them.
	names  []string
	values []jsontext.Value
	// matchesKey counts the values that are their record's Kafka key.
	matchesKey int
}

// A sample is what some records of a topic hold.
type sample struct {
	format  format.Name
	columns []*column
	keyed   bool
}

// survey passes over records that cannot be read, unless all are such.
func survey(ctx context.Context, records []stream.Record, registry *format.Registry) (*sample, error) {
	s := &sample{}
	failure := errors.New("the topic has no records to look at")
	for i := range records {
		record := &records[i]
		if record.Value == nil {
			continue
		}
		whole, name, err := Describe(ctx, registry, record)
		if errors.Is(err, format.ErrUnavailable) {
			return nil, err
		}
		if err != nil {
			failure = err
			continue
		}
		s.format, s.keyed = name, s.keyed || len(record.Key) > 0
		s.add(nil, whole, record.Key)
	}
	if s.format == "" {
		return nil, failure
	}
	return s, nil
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "", ".", "")

func (s *sample) add(path []string, value jsontext.Value, kafkaKey []byte) {
	switch value.Kind() {
	case 'n':
		return
	case '{':
		s.addMembers(path, value, kafkaKey)
		return
	}
	text := wire.FormatPath(path)
	if path == nil {
		text = wholeValue
	}
	place := slices.IndexFunc(s.columns, func(c *column) bool { return c.path == text })
	if place < 0 && len(s.columns) == maxColumns {
		return
	}
	if place < 0 {
		c := &column{path: text}
		for _, length := range []int{1, 2} {
			c.names = append(c.names, separators.Replace(strings.ToLower(strings.Join(path[max(len(path)-length, 0):], ""))))
		}
		place, s.columns = len(s.columns), append(s.columns, c)
	}
	c := s.columns[place]
	c.values = append(c.values, value)
	if name, _ := nameOf("key", value); len(name) > 0 && string(name) == string(kafkaKey) {
		c.matchesKey++
	}
}

// addMembers looks only at the payload of Kafka Connect's envelope, and at the new row of Debezium's.
func (s *sample) addMembers(path []string, object jsontext.Value, kafkaKey []byte) {
	parts := format.Items(nil, object)
	has := func(name string) bool {
		for i := 0; i < len(parts); i += 2 {
			if string(format.Unquote(parts[i])) == name {
				return true
			}
		}
		return false
	}
	only := ""
	switch {
	case has("schema") && has("payload"):
		only = "payload"
	case has("after") && has("op"):
		only = "after"
	}
	for i := 0; i+1 < len(parts) && len(path) < maxSurveyDepth; i += 2 {
		if name := string(format.Unquote(parts[i])); name != "" && (only == "" || name == only) {
			s.add(append(slices.Clip(path), name), parts[i+1], kafkaKey)
		}
	}
}

// Describe returns a record's value as JSON, whatever its format.
func Describe(ctx context.Context, registry *format.Registry, record *stream.Record) (jsontext.Value, format.Name, error) {
	name, err := format.Detect(ctx, registry, record)
	if err != nil {
		return nil, "", err
	}
	fields, err := format.NewReader(registry, []format.Path{{}}).Value(ctx, record, name)
	if err != nil {
		return nil, "", err
	}
	return fields[0], name, nil
}
