package promises

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// Each folder testdata/vN holds one partition as format version N stored it. Never change one.
const (
	boltFile   = "state.db.gz"
	redisFile  = "redis.json.gz"
	sequelFile = "sequel.json.gz"

	partition = 2
)

// sequel is what a fixture holds, the events that follow it, and what they must give.
type sequel struct {
	Entries, Keys            int
	Offset                   int64
	Events, Outputs, Reports []string
}

// redisDump is the commands that make the keys again. Unlike an RDB file, any Redis reads it.
type redisDump [][][]byte

func folderOf(version int) string { return filepath.Join("testdata", fmt.Sprint("v", version)) }

func TestEveryStoredVersionOpensAndContinues(t *testing.T) {
	for version := 1; version <= engine.FormatVersion; version++ {
		folder := folderOf(version)
		var want sequel
		require.NoError(t, json.Unmarshal(unpack(t, folder, sequelFile), &want))

		t.Run(fmt.Sprintf("v%d file", version), func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "state.db")
			require.NoError(t, os.WriteFile(path, unpack(t, folder, boltFile), 0o600))
			store, err := state.OpenFile(path)
			require.NoError(t, err)
			defer store.Close()
			checkSequel(t, store, version, want)
		})
		t.Run(fmt.Sprintf("v%d redis", version), func(t *testing.T) {
			server := testenv.StartRedis(t)
			var dump redisDump
			require.NoError(t, json.Unmarshal(unpack(t, folder, redisFile), &dump))
			for _, command := range dump {
				var words []any
				for _, word := range command {
					words = append(words, word)
				}
				require.NoError(t, server.Client.Do(t.Context(), words...).Err())
			}
			store, err := state.OpenRedis(state.RedisConfig{URL: server.URL()})
			require.NoError(t, err)
			defer store.Close()
			checkSequel(t, store, version, want)
		})
	}
}

func checkSequel(t *testing.T, store state.Store, version int, want sequel) {
	got := playSequel(t, store, version, want.Events)
	want = allowDrift(t, improved[version], want, got)
	for i := range want.Outputs {
		require.Equal(t, want.Outputs[i], got.Outputs[i])
	}
	require.Equal(t, want, got)
}

// playSequel takes the partition over, reads every entry, applies the events and commits.
func playSequel(t *testing.T, store state.Store, version int, events []string) sequel {
	lease, err := store.Acquire(t.Context(), partition)
	require.NoError(t, err)
	source := stored.Source(func(names []string) ([][]byte, error) { return lease.Load(t.Context(), names) })
	mark, err := stored.ReadMark(source)
	require.NoError(t, err)
	require.Equal(t, markOf(version), mark)
	models, err := engine.StoredModels(source)
	require.NoError(t, err)
	p, err := pipeline.Open(models, engine.Options{Source: source})
	require.NoError(t, err)

	s := sequel{Events: events}
	s.Offset, _ = lease.Offset()
	require.NoError(t, store.Scan(t.Context(), partition, func(name string, value []byte) error {
		s.Entries++
		return p.Engine.Restore(name, value, &entries.Changes{})
	}))
	members, err := store.Range(t.Context(), partition, []state.Span{{}}, s.Entries)
	require.NoError(t, err)
	s.Keys, s.Outputs = len(members), apply(t, p, events)
	for _, model := range slices.Sorted(maps.Keys(models)) {
		s.Reports = append(s.Reports, report(t, p.Engine, model))
	}
	changes, err := p.Engine.Changes()
	require.NoError(t, err)
	require.NoError(t, lease.Commit(t.Context(), stored.Checkpoint(changes, mark, s.Offset+int64(len(events)))))
	return s
}

// apply stamps every record as the same writer's, with its place in the list.
func apply(t *testing.T, p *pipeline.Pipeline, events []string) (outputs []string) {
	records := make([]stream.Record, len(events))
	for i, event := range events {
		records[i] = stream.Record{Value: []byte(event), Time: time.UnixMilli(1), Headers: []stream.Header{pipeline.Stamp(uint64(len(events)), uint64(i))}}
	}
	require.NoError(t, p.Process(records, func(o *pipeline.Output) { outputs = append(outputs, string(o.Value)) }))
	return outputs
}

// report covers the state that no output shows.
func report(t *testing.T, e *engine.Engine, model string) string {
	l, err := e.Learner(model, "", -1)
	require.NoError(t, err)
	history, err := e.History(model, "", -1)
	require.NoError(t, err)
	totals := e.Summary().Models[model]
	text := fmt.Sprintln(model, totals.Events, totals.Keys, totals.Rejections, l.Rounds, l.Pending, l.MeanLoss, len(history.Points), history.Outcomes)
	for _, expert := range l.Experts {
		text += fmt.Sprintln(expert.Expert, expert.Regret, expert.Drift)
	}
	for _, shadow := range l.Shadows {
		text += fmt.Sprintln(shadow.Name, shadow.MeanLoss)
	}
	if l.Experiment != nil {
		for _, arm := range l.Experiment.Arms {
			text += fmt.Sprintln(arm.Arm, arm.Trials, arm.Rate)
		}
	}
	return text
}

func unpack(t *testing.T, folder, name string) []byte {
	packed, err := os.ReadFile(filepath.Join(folder, name))
	require.NoError(t, err, "a new format version needs its fixture: go test ./internal/testing/promises -run Record -record")
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	return data
}
