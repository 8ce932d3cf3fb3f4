package pipeline

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/stream"
)

// mostlyAlike returns events whose advice keeps its names for a while, and is now and then unusual.
func mostlyAlike(random *rand.Rand, count int) []string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var events []string
	names := "abc"
	for i := range count {
		if random.IntN(15) == 0 {
			names = pick("abc", "cab", "bac", "ab", "abd", "abcd", "aab")
		}
		var advice []string
		for _, name := range names {
			number := fmt.Sprint(float64(random.IntN(101)) / 100)
			if random.IntN(25) == 0 {
				number = pick("null", "-0.5", "1.5", "1e200", "1e999", `"0.5"`, `"NA"`, `"word"`, "true")
			}
			advice = append(advice, fmt.Sprintf(`"%c":%s`, name, number))
		}
		key, said := random.IntN(3), strings.Join(advice, ",")
		switch phase := i / 20 % 4; {
		case random.IntN(60) == 0:
			op := pick("retire", "add", "reset", "pin", "unpin")
			events = append(events, fmt.Sprintf(`{"type":"control","key":%d,"op":%q,"expert":%q}`, key, op, pick("a", "b", "d")))
		case phase == 0:
			kind := pick("predict", "predict", "advice", "outcome")
			events = append(events, fmt.Sprintf(`{"type":%q,"key":%d,"id":%d,"horizon":%d,"advice":{%s},"value":1}`, kind, key, i/4, random.IntN(2), said))
		default:
			events = append(events, fmt.Sprintf(`{"key":%d,"advice":{%s},"value":%s}`, key, said, pick("0", "1", "0.5", "3")))
		}
	}
	return events
}

func TestPlainAdviceChangesNeitherOutputsNorState(t *testing.T) {
	hedge := model.Learning{Rule: "hedge"}
	for name, settings := range map[string]model.Settings{
		"auto":     {},
		"range":    {Learning: hedge, Range: []float64{0.1, 0.9}},
		"log":      {Learning: hedge, Loss: "log"},
		"ratios":   {Learning: model.Learning{Rule: "eg"}, Loss: "log_wealth"},
		"labels":   {Learning: hedge, Loss: "zero_one"},
		"everyone": {Learning: model.Learning{Rule: "ridge"}},
	} {
		settings.Kind = model.Ensemble
		t.Run(name, func(t *testing.T) {
			records := recordsOf(mostlyAlike(rand.New(rand.NewPCG(1, 2)), 4000)...)
			run := func(keepPlain bool) (results []string, plain int) {
				p, err := Open(model.Models{"default": settings}, engine.Options{Source: &emptyStore{}})
				require.NoError(t, err)
				sink := &encoder{emit: func(o *Output) { results = append(results, string(o.Value)) }}
				require.NoError(t, p.Each(records, func(record *stream.Record, event *engine.Event) error {
					if !keepPlain {
						event.PlainAdvice = input.Plain{}
					}
					plain += min(len(event.PlainAdvice.Numbers), 1)
					sink.output.Cause = record
					return p.Engine.Apply(event, sink)
				}))
				changes, err := p.Engine.Changes()
				require.NoError(t, err)
				for _, stored := range changes.Put {
					results = append(results, stored.Name+string(stored.Value))
				}
				return results, plain
			}
			want, _ := run(false)
			got, plain := run(true)
			require.Greater(t, plain, len(records)/2)
			require.Len(t, got, len(want))
			for i := range want {
				require.Equal(t, want[i], got[i])
			}
		})
	}
}
