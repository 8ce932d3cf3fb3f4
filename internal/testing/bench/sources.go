package main

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weighvane/weighvane/stream"
)

// relayed has the same rounds learned from the events topic, from a JSON source and from an Avro source.
func relayed(l *lab) error {
	plain, err := l.fill(workload{keys: usualKeys, events: million, experts: usualExperts, partitions: 1})
	if err != nil {
		return err
	}
	registry := srfake.New()
	defer registry.Close()
	encoded, err := l.copyAsAvro(plain, registry)
	if err != nil {
		return err
	}
	r, err := compare(l.fewerRepeats(), l.learning(plain, auto, ample), l.learningSource(plain, "json", registry), l.learningSource(encoded, "avro", registry))
	if err != nil {
		return err
	}
	const rate = "%.0f events/s, %.1f µs of CPU each"
	report("The events topic, default settings", goal{}, rate, r[0].rate, r[0].cpuMicros)
	for i, row := range []struct {
		work  string
		least float64
	}{{"A JSON source", 60}, {"An Avro source", 50}} {
		d := r[i+1]
		percent := 100 * d.rate / r[0].rate
		report(row.work, want(fmt.Sprintf("%.0f%% of the events topic's", row.least), percent >= row.least), "%.0f%%: "+rate, percent, d.rate, d.cpuMicros)
	}
	return nil
}

// copyAsAvro gives each expert a field of a nested record.
func (l *lab) copyAsAvro(from backlog, registry *srfake.Registry) (backlog, error) {
	var experts []string
	for i := range from.experts {
		experts = append(experts, fmt.Sprintf(`{"name":"model%d","type":"double"}`, i))
	}
	text := `{"type":"record","name":"Round","fields":[{"name":"key","type":"string"},` +
		`{"name":"advice","type":{"type":"record","name":"Advice","fields":[` + strings.Join(experts, ",") + `]}},{"name":"value","type":"double"}]}`
	id, _, registerErr := registry.RegisterSchema("rounds-value", sr.Schema{Schema: text})
	schema, parseErr := avro.Parse(text)
	to, err := l.newTopic(1)
	err = cmp.Or(registerErr, parseErr, err)
	for offset := int64(0); offset < int64(from.events) && err == nil; {
		var batch stream.Batch
		batch, err = l.kafka.Fetch(l.ctx, from.topic.name, 0, offset, 0)
		records := batch.Records[:min(len(batch.Records), 10*recordsPerBatch)]
		for i := 0; i < len(records) && err == nil; i++ {
			records[i].Value, err = toAvro(schema, id, records[i].Value)
		}
		offset += int64(len(records))
		err = cmp.Or(err, l.kafka.Publish(l.ctx, to.name, 0, records))
	}
	return backlog{from.workload, to}, err
}

func toAvro(schema *avro.Schema, id int, event []byte) ([]byte, error) {
	var round struct {
		Key    string             `avro:"key"`
		Advice map[string]float64 `avro:"advice"`
		Value  float64            `avro:"value"`
	}
	if err := json.Unmarshal(event, &round); err != nil {
		return nil, err
	}
	return schema.AppendEncode(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), &round)
}

func (l *lab) learningSource(b backlog, format string, registry *srfake.Registry) func() (drained, error) {
	return func() (drained, error) {
		events, err := l.newTopic(1)
		if err != nil {
			return drained{}, err
		}
		deployed, err := l.deploy(events, auto, ample)
		settings, readErr := os.ReadFile(deployed.file)
		settings = fmt.Appendf(settings, "schema_registry: {url: %s}\nsources: {s: {topic: %s, format: %s, from: earliest}}\n",
			registry.URL(), b.topic.name, format)
		if err := cmp.Or(err, readErr, os.WriteFile(deployed.file, settings, 0o600)); err != nil {
			return drained{}, err
		}
		service := l.run(deployed)
		d, err := l.watch(format+" source", b, service.process, deployed.predictions, func() error {
			service.stop(syscall.SIGTERM)
			return nil
		})
		return d, errors.Join(err, l.discard(events.name, deployed.predictions.name, deployed.name+".scores"))
	}
}
