package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/relay"
	"github.com/weighvane/weighvane/internal/service/sources"
	"github.com/weighvane/weighvane/internal/service/sources/format"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/stream"
)

const (
	// A source's sample is its last sourceRecords records, shared among its partitions.
	sourceRecords     = 600
	sourceSampleBytes = 16 << 20
	shownRecords      = 3
	shownEvents       = 2
	shownCharacters   = 300
)

// Propose guesses the settings of a source for a topic, and checks nothing else.
func Propose(ctx context.Context, options service.Options, topic string) *Report {
	ctx, cancel := context.WithTimeout(ctx, totalTime)
	defer cancel()
	registry, err := options.Settings.Registry()
	if err != nil {
		return newReport([]Finding{cannotOpen(err)})
	}
	client, _, release, err := connect(ctx, options)
	if err != nil {
		return newReport([]Finding{cannotOpen(err)})
	}
	defer release()
	c := &checker{Deployment: repair.For(options.Settings, client, nil), settings: options.Settings}
	name := cmp.Or(topic[strings.LastIndex(topic, ".")+1:], "source")
	return newReport(c.draft(ctx, name, topic, registry))
}

func (c *checker) sources(ctx context.Context) (all []Finding) {
	registry, err := c.settings.Registry()
	if err != nil {
		return []Finding{cannotOpen(err)}
	}
	for _, name := range c.settings.Drafts.Names() {
		all = append(all, Finding{"sources", Failure, name + ": the source has a topic, but no model", "Complete it before you run the service"})
		all = append(all, c.draft(ctx, name, c.settings.Drafts[name].Topic, registry)...)
	}
	for _, name := range c.settings.Sources.Names() {
		all = append(all, c.source(ctx, name, registry)...)
	}
	return all
}

// sampleSource returns a topic's latest records, or says why it has none.
func (c *checker) sampleSource(ctx context.Context, f *findings, name, topic string) []stream.Record {
	records, err := c.latestRecords(ctx, topic)
	switch {
	case errors.Is(err, stream.ErrUnknownTopic) && c.settings.Kafka.Embedded() && c.settings.Sources[name].Topic == topic:
		f.add(Skipped, "", "%s: the embedded broker will create the topic %s", name, topic)
	case errors.Is(err, stream.ErrUnknownTopic):
		f.add(Failure, "Correct the name. A source waits for its topic, and never creates it", "%s: the topic %s does not exist", name, topic)
	case err != nil:
		f.kafkaFailed(err, "Read on the topic "+topic)
	case len(records) == 0:
		f.add(Skipped, "", "%s: the topic %s has no records to try yet", name, topic)
	default:
		return records
	}
	return nil
}

func (c *checker) latestRecords(ctx context.Context, topic string) (sample []stream.Record, err error) {
	count, err := c.Kafka.Partitions(ctx, topic)
	share, size := max(sourceRecords/max(count, 1), shownRecords), 0
	for partition := 0; err == nil && partition < count && len(sample) < sourceRecords; partition++ {
		var first, end int64
		first, end, err = c.Kafka.Offsets(ctx, topic, partition)
		if err != nil {
			break
		}
		err = c.Read(ctx, topic, partition, max(first, end-int64(share)), end, func(records []stream.Record) error {
			for _, record := range records {
				size += len(record.Value)
				if size <= sourceSampleBytes {
					sample = append(sample, cloneRecord(record))
				}
			}
			return nil
		})
	}
	slices.SortStableFunc(sample, func(a, b stream.Record) int { return a.Time.Compare(b.Time) })
	return sample, err
}

func cloneRecord(r stream.Record) stream.Record {
	r.Key, r.Value, r.Headers = slices.Clone(r.Key), slices.Clone(r.Value), slices.Clone(r.Headers)
	for i := range r.Headers {
		r.Headers[i].Value = slices.Clone(r.Headers[i].Value)
	}
	return r
}

func (c *checker) draft(ctx context.Context, name, topic string, registry *format.Registry) []Finding {
	f := findings{check: "sources"}
	if records := c.sampleSource(ctx, &f, name, topic); records != nil {
		c.propose(ctx, &f, name, topic, records, registry)
	}
	return f.list
}

// propose adds a guess at a source's settings, with what they would make of its records.
func (c *checker) propose(ctx context.Context, f *findings, name, topic string, records []stream.Record, registry *format.Registry) {
	proposal, err := sources.Propose(ctx, name, topic, records, c.Models, registry)
	if err != nil {
		f.add(Failure, registryRemedy, "%s: %v", name, err)
		return
	}
	detail := fmt.Sprintf("%s: the last %d records of %s suggest these settings\n\n%s\n", name, len(records), topic, proposal.YAML())
	guess := sources.Settings{name: proposal.Source}
	if guess.Complete(sources.Surroundings{Models: c.Models, HasRegistry: registry != nil}) == nil {
		if t, err := c.try(ctx, name, guess[name], records, registry); err == nil {
			detail += "\n" + strings.Join(t.examples, "\n")
		}
	}
	f.add(Warning, "This is a guess from names and values. Correct it, put it in the settings, and check again", "%s", strings.TrimSpace(detail))
}

const registryRemedy = "See that schema_registry names the producers' registry, with a login that may read schemas"

func (c *checker) source(ctx context.Context, name string, registry *format.Registry) []Finding {
	f := findings{check: "sources"}
	source := c.settings.Sources[name]
	records := c.sampleSource(ctx, &f, name, source.Topic)
	if records == nil {
		return f.list
	}
	t, err := c.try(ctx, name, source, records, registry)
	if err != nil {
		f.add(Failure, registryRemedy, "%s: %v", name, err)
		return f.list
	}
	position := c.position(ctx, &f, name, &source)
	if t.good > 0 {
		f.add(OK, "", "%s: of the last %d records of %s, %d become events and %d are skipped%s\n%s",
			name, len(records), source.Topic, t.good, t.skipped, position, strings.Join(t.examples, "\n"))
	}
	t.addProblems(&f, name, len(records))
	if t.good == 0 && source.IsDraft() {
		c.propose(ctx, &f, name, source.Topic, records, registry)
	}
	return f.list
}

// position says where a source goes on, in words that continue a sentence.
func (c *checker) position(ctx context.Context, f *findings, name string, source *sources.Source) string {
	switch lag, err := relay.CommittedLag(ctx, c.Kafka, c.Group.Name, name, source.Topic); {
	case err != nil:
		f.kafkaFailed(err, "Read on the group "+relay.GroupOf(c.Group.Name, name))
		return ""
	case lag != nil:
		return fmt.Sprintf("; its lag is %d", *lag)
	case source.From == sources.Earliest:
		return "; it is new, and will start with the topic's oldest record"
	}
	return "; it is new, and will read only records yet to come, unless from is earliest"
}

// trial is what would become of some records of a source.
type trial struct {
	engine.Discard
	good, skipped int
	// examples holds a few records, each followed by its events.
	examples []string
	// rejected counts records by reason, and latest has a detail of each with its record.
	rejected map[input.Reason]int
	latest   map[input.Reason]string
	passed   string
	// fault is the first that the engine found in the present record's events.
	fault *input.Fault
}

func (t *trial) Rejection(r *engine.Rejection) {
	if t.fault == nil && !slices.Contains(needHistory, r.Reason) {
		t.fault = new(r.Fault)
	}
}

// try maps the records, and applies their events to an empty engine.
func (c *checker) try(ctx context.Context, name string, source sources.Source, records []stream.Record, registry *format.Registry) (*trial, error) {
	mapper, err := sources.NewMapper(name, source, c.Models, registry)
	if err != nil {
		return nil, err
	}
	p, err := pipeline.Open(c.Models, engine.Options{})
	if err != nil {
		return nil, err
	}
	t := &trial{rejected: map[input.Reason]int{}, latest: map[input.Reason]string{}}
	relayed := []stream.Header{{Key: pipeline.SourceHeader, Value: pipeline.AppendSource(nil, &engine.SourcePosition{Time: 1})}}
	for i := range records {
		result, err := mapper.Map(ctx, &records[i])
		if err != nil {
			return nil, err
		}
		t.fault = result.Fault
		var events []stream.Record
		for _, event := range result.Events {
			events = append(events, stream.Record{Key: event.Key, Value: event.Text, Headers: relayed})
		}
		if err := p.Each(events, func(_ *stream.Record, event *engine.Event) error { return p.Engine.Apply(event, t) }); err != nil {
			return nil, err
		}
		t.note(showRecord(ctx, registry, &records[i]), events)
	}
	return t, nil
}

func (t *trial) note(record string, events []stream.Record) {
	example := "record " + record
	for _, event := range events[:min(len(events), shownEvents)] {
		example += "\n event " + clip(string(event.Value))
	}
	if len(events) > shownEvents {
		example += fmt.Sprintf("\n       and %d more", len(events)-shownEvents)
	}
	switch {
	case t.fault != nil:
		t.rejected[t.fault.Reason]++
		t.latest[t.fault.Reason] = clip(t.fault.Detail) + "\n" + example
	case len(events) == 0:
		t.skipped++
		t.passed = example
	default:
		t.good++
		t.examples = append(t.examples[max(len(t.examples)-shownRecords+1, 0):], example)
	}
}

func (t *trial) addProblems(f *findings, name string, total int) {
	status := Warning
	if t.good == 0 {
		status = Failure
	}
	for _, reason := range slices.Sorted(maps.Keys(t.rejected)) {
		f.add(status, "Correct the source's format or fields, or pass over such records with where",
			"%s: %d of the last %d records would be rejected as %s; the latest: %s", name, t.rejected[reason], total, reason, t.latest[reason])
	}
	if t.skipped == total {
		f.add(Warning, "See that where has the records' own names and letter case", "%s: all of the last %d records would be skipped\n%s", name, total, t.passed)
	}
}

// showRecord gives a record as JSON, whatever its format, after its Kafka key if that is text.
func showRecord(ctx context.Context, registry *format.Registry, record *stream.Record) string {
	text, _, err := sources.Describe(ctx, registry, record)
	if err != nil {
		text = record.Value
	}
	shown := clip(string(text))
	if key := string(record.Key); key != "" && clip(key) == key {
		shown += "  (Kafka key " + key + ")"
	}
	return shown
}

// clip makes a producer's text one short line that is safe for a terminal.
func clip(text string) string {
	runes := []rune(strings.Map(sources.Printable, strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " ")))
	if len(runes) > shownCharacters {
		return string(runes[:shownCharacters]) + "…"
	}
	return string(runes)
}
