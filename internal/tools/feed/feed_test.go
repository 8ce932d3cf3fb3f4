package feed_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/tools/feed"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/internal/tools/table"
)

var models = model.Models{
	"default": {Kind: model.Series},
	"load":    {Kind: model.Ensemble},
	"bands":   {Kind: model.Ensemble, Quantiles: []float64{0.1, 0.9}},
	"vote":    {Kind: model.Ensemble, Loss: "zero_one"},
	"button":  {Kind: model.Bandit, Arms: []string{"a", "b"}},
	"meter":   {Kind: model.Series, Fields: map[string]string{"key": "meter.id", "value": "kwh", "quiet": "backfill"}},
	"clash":   {Kind: model.Series, Fields: map[string]string{"key": "key", "value": "kwh"}},
	"settled": {Kind: model.Ensemble, Settle: model.Duration(time.Hour)},
	"loud":    {Kind: model.Series, Fields: map[string]string{"value": "kwh", "quiet": ""}},
}

func read(t *testing.T, text string, options feed.Options) (string, error) {
	in, err := table.Open("-", strings.NewReader(text))
	require.NoError(t, err)
	var events []string
	options.Models = models
	err = feed.Read(t.Context(), in, options, func(lines []replay.Line) error {
		for _, line := range lines {
			events = append(events, string(line.Text))
		}
		return nil
	})
	return strings.Join(events, "\n"), err
}

func TestInputsBecomeEvents(t *testing.T) {
	quiet := feed.Options{Quiet: true}
	for _, c := range []struct {
		options     feed.Options
		input, want string
	}{
		{feed.Options{}, "\ufeff1\r\n\r\n{ \"value\": 2 }\r\n", "1\n{ \"value\": 2 }"},
		{quiet, "1e3\n{}\noops\n[1]", "{\"quiet\":true,\"value\":1e3}\n{\"quiet\":true}\noops\n[1]"},
		{quiet, `{"value":1.10,"quiet":false}`, `{"quiet":true,"value":1.10}`},
		{feed.Options{Model: "load", Key: `a"b`}, `{"value":1}`, `{"key":"a\"b","model":"load","value":1}`},
		{feed.Options{Model: "load", Key: "a"}, `{"model":"default","key":"b","value":1}`, `{"model":"default","key":"b","value":1}`},
		{feed.Options{Key: "a"}, `{"type":"control","op":"reset","all":true}`, `{"type":"control","op":"reset","all":true}`},

		{feed.Options{Model: "meter", Key: "m", Quiet: true}, `{"kwh":1}`, `{"backfill":true,"meter.id":"m","model":"meter","kwh":1}`},
		{feed.Options{Model: "meter", Quiet: true}, "1", `{"quiet":true,"model":"meter","value":1}`},
		{feed.Options{Model: "clash", Key: "m"}, "1", `{"key":"m","model":"clash","kwh":1}`},
		{feed.Options{Model: "clash"}, "key,outcome\nm,1", `{"model":"clash","key":"m","kwh":1}`},

		{feed.Options{Key: "k"}, "time;outcome\n1;2,5\n2;\n", `{"model":"default","key":"k","value":2.5}`},
		{feed.Options{Model: "load"}, "outcome,a,b\n1,2,\n,3,4", `{"model":"load","advice":{"a":2,"b":null},"value":1}` + "\n" +
			`{"model":"load","type":"predict","advice":{"a":3,"b":4}}`},
		{feed.Options{Model: "load", Quiet: true}, "outcome,a\n1,2\n,3", `{"model":"load","advice":{"a":2},"value":1,"quiet":true}`},
		{feed.Options{Model: "bands"}, "time,tau,outcome,a,b\n1,0.9,5,7,\n1,0.1,5,3,", `{"model":"bands","advice":{"a":[3,7],"b":null},"value":5}`},
		{feed.Options{Model: "vote"}, "outcome,a,b\ncat,dog,", `{"model":"vote","advice":{"a":"dog","b":null},"value":"cat"}`},
	} {
		events, err := read(t, c.input, c.options)
		assert.NoError(t, err, c.input)
		assert.Equal(t, c.want, events)
	}
}

func TestInputsThatDoNotFitAreRefused(t *testing.T) {
	for _, c := range []struct{ model, input, complaint string }{
		{"", "[\n{\"value\":1}]", "one whole event on each line"},
		{"", "{\n\"value\":1}", "one whole event on each line"},
		{"", `{"type":"record","partition":0}`, "for replay"},
		{"", "outcome,a\n1,2", "say which model"},
		{"lod", "1", `--model "lod" is not one of`},
		{"default", "outcome,a\n1,2", `add --ignore "a"`},
		{"load", "outcome\n1", "no column of forecasts"},
		{"button", "outcome\n1", "is a bandit"},
		{"bands", "time,tau,outcome,a\n1,0.5,5,7", "levels [0.5], but model bands has quantiles: [0.1 0.9]"},
		{"loud", `{"kwh":1}`, "line 1: --quiet has no place"},
	} {
		events, err := read(t, c.input, feed.Options{Model: c.model, Quiet: true})
		assert.ErrorContains(t, err, c.complaint)
		assert.Empty(t, events)
	}
}

func TestHistoryThatWillWaitForSettleIsWarnedOf(t *testing.T) {
	var warnings []string
	options := feed.Options{Model: "settled", Quiet: true, Warn: func(text string) { warnings = append(warnings, text) }}
	_, err := read(t, "ds,y,a\n2,1,1\n", options)
	require.NoError(t, err)
	assert.Empty(t, warnings, "rows without ids are learned at once")
	_, err = read(t, "ds,cutoff,y,a\n2,1,1,1\n3,2,1,1\n", options)
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "only after 1h")
}
