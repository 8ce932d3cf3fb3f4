package acceptance

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// output is one published record.
type output struct {
	Type, Model, Key, ID, Reason string
	Value                        json.RawMessage
	Defaulted                    bool
	Weights                      json.RawMessage

	text string
}

type outputs []output

func parseOutputs(t *testing.T, lines string) (parsed outputs) {
	t.Helper()
	for line := range strings.Lines(lines) {
		o := output{text: line}
		require.NoError(t, json.Unmarshal([]byte(line), &o), line)
		parsed = append(parsed, o)
	}
	return parsed
}

func (all outputs) ofType(name string) outputs {
	return slices.DeleteFunc(slices.Clone(all), func(o output) bool { return o.Type != name })
}

func (all outputs) ofModel(name string) outputs {
	return slices.DeleteFunc(slices.Clone(all), func(o output) bool { return o.Model != name })
}

// withoutRepeats keeps the first of outputs that have the same bytes.
func (all outputs) withoutRepeats() outputs {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(all), func(o output) bool {
		repeated := seen[o.text]
		seen[o.text] = true
		return repeated
	})
}

// streams splits outputs into the sequences whose order is promised. Rejections come from every
// partition, so theirs is not.
func (all outputs) streams() map[string][]string {
	streams := map[string][]string{}
	for _, o := range all {
		name := o.Type + " " + o.Model + " " + o.Key
		streams[name] = append(streams[name], o.text)
	}
	slices.Sort(streams["rejected  "])
	return streams
}

// published returns what the output topics hold now.
func (d *deployment) published() outputs {
	d.t.Helper()
	return parseOutputs(d.t, d.command("", "tail", "--exit"))
}

// awaitPublished waits for so many different outputs, and returns all there are.
func (d *deployment) awaitPublished(count int) (found outputs) {
	d.t.Helper()
	waitFor(d.t, "outputs", func() bool {
		found = d.published()
		if len(found.withoutRepeats()) >= count {
			return true
		}
		time.Sleep(200 * time.Millisecond) // each look starts a process
		return false
	})
	return found
}

// replayed returns what replay makes of the events topic as it is now.
func (d *deployment) replayed() outputs {
	d.t.Helper()
	return parseOutputs(d.t, d.command(d.command("", "tail", "--events", "--exit"), "replay", "-"))
}

// requireSameAsReplay waits until the service has caught up. Identical repeats aside, it must have
// published replay's bytes, in replay's order for each key. It returns the outputs, repeats included.
func (d *deployment) requireSameAsReplay() outputs {
	d.t.Helper()
	want := d.replayed().withoutRepeats()
	got := d.awaitPublished(len(want))
	requireSameStreams(d.t, want, got.withoutRepeats())
	return got
}

// requireSameStreams shows only the first difference, as there may be thousands.
func requireSameStreams(t *testing.T, want, got outputs) {
	t.Helper()
	streams := got.streams()
	for name, lines := range want.streams() {
		for i, line := range lines[:min(len(lines), len(streams[name]))] {
			require.Equal(t, line, streams[name][i], "output %d of %s", i, name)
		}
		require.Equal(t, len(lines), len(streams[name]), name)
	}
	require.Equal(t, len(want), len(got))
}
