package httpapi_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

const flagModels = `
models:
  colour: {kind: bandit, arms: [a, b], values: {a: "#0f0"}}
  banner: {kind: bandit, arms: [a, b], values: {a: true, b: false}}
  price: {kind: bandit, arms: [a, b], values: {a: 10, b: 14.99}}
  results: {kind: bandit, arms: [a, b], values: {a: 10, b: 20}}
  prompt: {kind: bandit, arms: [a, b], values: {a: {text: Be brief, stop: [END]}, b: {temperature: 0.5}}}
`

func TestProvidersEvaluateEveryType(t *testing.T) {
	t.Parallel()
	const want = `[
		["colour", "a", "#0f0", null], ["banner", "a", true, null], ["price", "a", 10, null], ["results", "a", 10, null],
		["prompt", "a", {"text": "Be brief", "stop": ["END"]}, null],
		["colour", "b", "b", null], ["banner", "b", false, null], ["price", "b", 14.99, null], ["results", "b", 20, null],
		["prompt", "b", {"temperature": 0.5}, null]]`
	in := apitest.Start(t, tokens+flagModels)
	for script, interpreter := range map[string]func(testing.TB, ...string) *exec.Cmd{"flags.py": testenv.Python, "flags.js": testenv.Node} {
		t.Run(script, func(t *testing.T) {
			lines := strings.TrimSpace(testenv.Output(t, interpreter(t, "testdata/"+script, in.URL, "secret-decide")))
			assert.JSONEq(t, want, "["+strings.ReplaceAll(lines, "\n", ",")+"]")
		})
	}
}

func flagFor(c apitest.Client, context string, headers ...string) (int, string) {
	return c.Do(post, "/ofrep/v1/evaluate/flags/button", `{"context":{`+context+"}}", headers...)
}

func TestOnlyListedAttributesReachTheLog(t *testing.T) {
	t.Parallel()
	in := apitest.Start(t, "models: {button: {kind: bandit, arms: [a, b], context: [device, visits]}}")
	// A rejection shows the event as it was logged.
	status, _ := flagFor(in.Client, `"targetingKey":"u","eligible":["z"],"email":"u@example.org","device":"phone"`)
	require.Equal(t, http.StatusBadRequest, status)
	in.Settled()
	_, rejections := in.Do(get, "/v1/rejections", "")
	assert.Contains(t, rejections, `\"features\":{\"device\":\"phone\"}`)
	assert.NotContains(t, rejections, "email")
}

func TestNoInstanceAnswersWithAStoppedArm(t *testing.T) {
	t.Parallel()
	settings := apitest.Kafka(t, 4) + fmt.Sprintf("redis: {url: %q}", testenv.StartRedis(t).URL()) + models
	instances := []*apitest.Instance{apitest.Start(t, settings), apitest.Start(t, settings)}
	askAll := func(shift int) (givenB int) {
		for user := range 48 {
			var status int
			var reply string
			apitest.Await(t, "an answer", func() bool {
				status, reply = flagFor(instances[(user+shift)%2].Client, fmt.Sprintf(`"targetingKey":"u%d","key":"k%d"`, user, user%8))
				return status == http.StatusOK
			})
			givenB += strings.Count(reply, `"variant":"b"`)
		}
		return givenB
	}
	require.Positive(t, askAll(0))
	status, _ := instances[0].Do(post, "/v1/events", `{"type":"control","model":"button","op":"retire","expert":"b","all":true,"now":true}`)
	require.Equal(t, http.StatusAccepted, status)
	assert.Zero(t, askAll(0)+askAll(1))
}

func TestARequestThatItsCallerGaveUpOnIsNoTrial(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t, "appendonly yes", "appendfsync always")
	in := apitest.Start(t, apitest.Kafka(t, 1)+fmt.Sprintf("redis: {url: %q}", redis.URL())+models)
	apitest.Await(t, "an answer", func() bool { status, _ := flagFor(in.Client, `"targetingKey":"seen"`); return status == http.StatusOK })
	in.Settled()
	redis.Kill()
	const deadline = "Request-Timeout: 300ms"
	// The first of these holds the partition up, since its round must be looked for in the store.
	for _, user := range []string{"unseen", "seen"} {
		status, reply := flagFor(in.Client, fmt.Sprintf(`"targetingKey":%q`, user), deadline)
		assert.Equal(t, http.StatusInternalServerError, status)
		assert.Contains(t, reply, "within 300ms")
	}
	status, _ := in.Do(post, "/v1/predict", `{"model":"button"}`, deadline)
	assert.Equal(t, http.StatusServiceUnavailable, status)

	redis.Restart(t)
	// Four requests, and the news that three were unseen.
	apitest.Await(t, "the withdrawals", func() bool {
		status, reply := in.Do(get, "/v1/models", "")
		return status == http.StatusOK && strings.Contains(reply, `"events":7,`)
	})
	learner := apitest.Get[engine.LearnerView](in.Client, "/v1/models/button/learner")
	assert.EqualValues(t, 1, learner.Pending)
	assert.EqualValues(t, 2, learner.Skipped)

	status, reply := flagFor(in.Client, `"targetingKey":"u"`, "Request-Timeout: 200")
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, reply, "such as 200ms")
}
