package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

const (
	get, post = http.MethodGet, http.MethodPost
	models    = `
models:
  default: {kind: series, experts: {last: {kind: last}}}
  load: {kind: ensemble}
  button: {kind: bandit, arms: [a, b, c]}
`
)

func eventCount(c apitest.Client) (events uint64) {
	for _, model := range c.Settled().Models {
		events += model.Events
	}
	return events
}

func TestEventsAsUsersSendThem(t *testing.T) {
	t.Parallel()
	in := apitest.Start(t, models)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\"value\":1}\r\n{\"value\":2}\r\n")
	require.NoError(t, err)
	bodies := map[string]string{
		"lines":          "{\"value\":1}\n{\"value\":2}",
		"blank lines":    "\r\n{\"value\":1}\r\n\r\n{\"value\":2}\r\n",
		"pretty":         "{\n  \"value\": 1\n}\n{\n  \"value\": 2\n}\n",
		"curl -d @file":  `{"value":1}{"value":2}`,
		"bare numbers":   "1\n2\n",
		"byte order":     "\ufeff1\n2",
		"Windows UTF-16": utf16,
	}
	for name, body := range bodies {
		status, reply := in.Do(post, "/v1/events", body, "Content-Type: application/x-www-form-urlencoded")
		assert.Equal(t, http.StatusAccepted, status, name)
		assert.JSONEq(t, `{"accepted":2}`, reply, name)
	}
	assert.EqualValues(t, 2*len(bodies), eventCount(in.Client))
	history := apitest.Get[engine.History](in.Client, "/v1/models/default/history")
	assert.Equal(t, []float64{2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2}, history.Outcomes)

	_, reply := in.Do(post, "/v1/events", "1\n{\"model\":\"lod\",\"value\":1}")
	assert.JSONEq(t, `{"accepted":2,"warnings":[{"line":2,"reason":"unknown_model","detail":"model: \"lod\" is not one of button, default, load"}]}`, reply)
	assert.EqualValues(t, 1, in.Settled().Strays[input.UnknownModel])
}

func TestRefusalsNameTheCauseAndWriteNothing(t *testing.T) {
	t.Parallel()
	in := apitest.Start(t, models)
	for _, c := range []struct {
		method, path, body string
		status             int
		cause              string
	}{
		{post, "/v1/events", " \n", 400, "no event"},
		{post, "/v1/events", "1\n{\n\"value\":2\n}\n{value:3}", 400, "line 5: the event is not JSON"},
		{post, "/v1/events", "1\n{\"value\":", 400, "line 2"},
		{post, "/v1/events", "1 500", 400, "a line of its own"},
		{post, "/v1/events", "1,5", 400, "a line of its own"},
		{post, "/v1/events", `[{"value":1}]`, 400, "it is a list"},
		{post, "/v1/events", "1\n\"" + strings.Repeat("x", input.MaxEventBytes) + `"`, 413, "line 2"},
		{post, "/v1/events", strings.Repeat("1\n", 100_001), 413, "100000 events"},
		{post, "/v1/predict", "1\n2", 400, "one event"},
		{post, "/v1/predict", `{"model":"nope"}`, 404, "unknown_model"},
		{post, "/v1/predict", `{"type":"predict","model":"load","horizon":-1}`, 400, "horizon"},
		{post, "/v1/predict", `{"type":"advice","model":"load","id":"r","advice":{"a":1}}`, 400, "no_prediction"},
		{post, "/v1/predict", `{"type":"predict","model":"button","quiet":true}`, 400, "no_prediction"},
		{post, "/v1/predict", `{"model":"button","id":"u","value":1}`, 400, "no_prediction"},
		{post, "/v1/predict", `{"model":"load","id":"r","value":1}`, 400, "no_prediction"},
		{post, "/v1/predict", `{"type":"control","op":"reset","all":true}`, 400, "no_prediction"},
		{get, "/v1/events", "", 405, "takes POST"},
		{get, "/v1/model", "", 404, "unknown_route"},
		{get, "/v1/models/nope/keys", "", 404, "not one of button, default, load"},
		{get, "/v1/models/load/keys?limit=0", "", 400, "limit"},
		{get, "/v1/models/load/keys?after=!", "", 400, "after"},
		{get, "/v1/models/load/learner?key=k", "", 404, "unknown_learner"},
		{get, "/v1/models/load/learner?horizon=x", "", 400, "horizon"},
	} {
		status, reply := in.Do(c.method, c.path, c.body)
		assert.Equal(t, c.status, status, "%s %.60s", c.path, c.body)
		assert.Contains(t, reply, c.cause)
		assert.True(t, json.Valid([]byte(reply)), reply)
	}
	status, _ := in.Do(post, "/v1/events", strings.Repeat(" ", 16<<20+1), "Expect: 100-continue")
	assert.Equal(t, http.StatusRequestEntityTooLarge, status)
	assert.Zero(t, eventCount(in.Client))
}

func TestPredict(t *testing.T) {
	t.Parallel()
	in := apitest.Start(t, models)
	const prediction = `{"type":"prediction","model":"load","key":"k","id":"r1","value":15,"weights":{"a":0.5,"b":0.5}}`
	for _, c := range []struct {
		event  string
		status int
		reply  string
	}{
		{`{"type":"predict","model":"load","key":"k","id":"r1","advice":{"a":10,"b":20}}`, 200, prediction},
		{`{"model":"load","key":"k","id":"r1","advice":{"a":0,"b":0}}`, 200, prediction},
		{`{}`, 400, `{"type":"rejected","reason":"no_advice"`},
		{`{"id":"x","value":7}`, 200, `"value":7`},
		{`{"id":"x","value":7}`, 409, `"reason":"duplicate"`},
		{`{}`, 200, `"value":7`},
		{`{"model":"button","id":"u","eligible":["b"]}`, 200, `"choice":"b","p":1`},
	} {
		status, reply := in.Do(post, "/v1/predict", c.event)
		assert.Equal(t, c.status, status, c.event)
		assert.Contains(t, reply, c.reply)
	}
}

func TestAnyInstanceAnswersAndShowsEverything(t *testing.T) {
	t.Parallel()
	settings := apitest.Kafka(t, 4) + fmt.Sprintf("redis: {url: %q}", testenv.StartRedis(t).URL()) + models
	instances := []*apitest.Instance{apitest.Start(t, settings), apitest.Start(t, settings)}
	for _, in := range instances {
		apitest.Await(t, "two partitions each", func() bool {
			status := apitest.Get[struct {
				Ready      bool
				Partitions []int
			}](in.Client, "/v1/status")
			return status.Ready && len(status.Partitions) == 2
		})
	}
	const keys = 60
	var askers sync.WaitGroup
	for i := range keys {
		askers.Go(func() {
			event := fmt.Sprintf(`{"type":"predict","model":"load","key":"k%d","id":"r","advice":{"a":%d}}`, i, i)
			for _, in := range instances {
				_, reply := in.Do(post, "/v1/predict", event)
				assert.Equal(t, fmt.Sprintf(`{"type":"prediction","model":"load","key":"k%d","id":"r","value":%d,"weights":{"a":1}}`, i, i), reply)
			}
		})
	}
	askers.Wait()

	instances[0].Send(`{"type":"control","model":"load","op":"freeze","all":true}`)
	for _, in := range instances {
		page := apitest.Get[struct{ Keys []engine.KeySummary }](in.Client, "/v1/models/load/keys?limit=100")
		require.Len(t, page.Keys, keys)
		for _, key := range page.Keys {
			assert.True(t, key.Frozen, key.Key)
			assert.EqualValues(t, 1, key.Open, key.Key)
		}
	}
}

func TestARetryAfterATimeoutIsOneTrial(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t, "appendonly yes", "appendfsync always")
	in := apitest.Start(t, apitest.Kafka(t, 1)+fmt.Sprintf("redis: {url: %q}", redis.URL())+models)
	redis.Kill()
	const event = `{"type":"predict","model":"button","id":"user42"}`
	status, reply := in.Do(post, "/v1/predict", event)
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, reply, "same id is safe")
	apitest.Await(t, "unreadiness", func() bool {
		status, reply = in.Do(get, "/readyz", "")
		return status == http.StatusServiceUnavailable && strings.Contains(reply, "weighvane check")
	})

	redis.Restart(t)
	apitest.Await(t, "an answer", func() bool { status, _ = in.Do(post, "/v1/predict", event); return status == http.StatusOK })
	in.Settled()
	assert.EqualValues(t, 1, apitest.Get[engine.LearnerView](in.Client, "/v1/models/button/learner").Pending)
}
