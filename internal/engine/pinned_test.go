package engine_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"hash"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

var repin = flag.Bool("repin", false, "rewrite "+pinnedFile)

const (
	pinnedFile  = "testdata/pinned.tsv"
	pinnedSeeds = 300
)

// TestBehaviourIsPinned compares every output, stored byte and view with recorded hashes. Each
// model has a line of its own, so that a deliberate change to one rule shows that it spared the rest.
func TestBehaviourIsPinned(t *testing.T) {
	count := min(*seeds, pinnedSeeds)
	if *repin {
		count = pinnedSeeds
	}
	var lines []string
	for seed := range count {
		lines = append(lines, pinnedLines(t, seed)...)
	}
	if *repin {
		require.NoError(t, os.WriteFile(pinnedFile, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	text, err := os.ReadFile(pinnedFile)
	require.NoError(t, err)
	require.Equal(t, strings.Split(string(text), "\n")[:len(lines)], lines, "columns: seed, model, kind, rule, outputs, entries, views, repairs")
}

// digests holds a hash for each model, and under "" one for what belongs to no model.
type digests map[string]hash.Hash

func (d digests) add(model string, parts ...string) {
	if d[model] == nil {
		d[model] = sha256.New()
	}
	fmt.Fprintf(d[model], "%q\n", parts)
}

func (d digests) sum(model string) string {
	d.add(model)
	return fmt.Sprintf("%x", d[model].Sum(nil)[:4])
}

func (d digests) addStore(store *mapStore) {
	for _, name := range slices.Sorted(maps.Keys(store.values)) {
		d.add(entries.ModelOf(name), name, string(store.values[name]))
	}
	for _, member := range slices.Sorted(maps.Keys(store.index)) {
		model, _, _ := strings.Cut(member, ":")
		d.add(model, member)
	}
	for _, name := range slices.Sorted(maps.Keys(store.views)) {
		model, _, _ := strings.Cut(name, ":")
		d.add(model, name, store.views[name])
	}
}

func (d digests) addViews(p *partition) {
	for _, view := range p.learners() {
		history, err := p.Engine.History(view.Model, view.Key, view.Horizon)
		require.NoError(p.t, err)
		keys, err := p.Engine.Keys(view.Model, []string{view.Key})
		require.NoError(p.t, err)
		text, err := json.Marshal([]any{view, history, keys, p.Engine.Summary().Models[view.Model]})
		require.NoError(p.t, err)
		d.add(view.Model, string(text))
	}
}

func pinnedLines(t *testing.T, seed int) (lines []string) {
	g := newGenerator(t, seed)
	outputs, stored, views, repairs := digests{}, digests{}, digests{}, digests{}
	p := openPartition(t, g.models, newMapStore())
	process := func(records []stream.Record) {
		for batch := range slices.Chunk(records, 100) {
			for _, text := range p.process(batch...) {
				var o output
				require.NoError(t, json.Unmarshal([]byte(text), &o))
				outputs.add(o.Model, text)
			}
			p.restart()
			stored.addStore(p.store)
			views.addViews(p)
		}
	}
	records := g.records(400)
	process(records)
	repairs.addStore(relearned(t, g.models, records))
	for _, store := range movedToTwo(t, p.store) {
		repairs.addStore(store)
	}
	p.models = g.harmlessChange()
	if p.open() == nil {
		process(g.records(100))
	}
	for _, name := range append([]string{""}, g.names...) {
		m := g.models[name]
		lines = append(lines, strings.Join([]string{
			fmt.Sprint(seed), name, string(m.Kind), m.Rule, outputs.sum(name), stored.sum(name), views.sum(name), repairs.sum(name),
		}, "\t"))
	}
	return lines
}

// relearned returns the state after the records, less every seventh.
func relearned(t *testing.T, models model.Models, records []stream.Record) *mapStore {
	p := openPartition(t, models, newMapStore())
	relearner := engine.NewRelearner(p.Engine, false)
	require.NoError(t, p.Each(records, func(record *stream.Record, event *engine.Event) error {
		var published *engine.Published
		if record.Offset%3 == 0 {
			published = &engine.Published{Model: string(event.Model), Key: string(event.Key), ID: fmt.Sprint("#", record.Offset), Choice: "a", P: 0.5}
		}
		if record.Offset%7 == 6 {
			return relearner.LeaveOut(event, published)
		}
		return relearner.Apply(event, published)
	}))
	relearner.Finish()
	p.checkpoint()
	return p.store
}

func movedToTwo(t *testing.T, from *mapStore) []*mapStore {
	to := []*mapStore{newMapStore(), newMapStore()}
	require.NoError(t, engine.Move([]engine.StoredPartition{from}, []engine.StoredPartition{to[0], to[1]}, func(kafkaKey []byte) int { return len(kafkaKey) % 2 }))
	return to
}
