package httpapi_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/base/access"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/web/httpapi"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

const tokens = "http: {tokens: {read: secret-read, decide: secret-decide, write: secret-write, control: secret-control}}"

func TestRightsAreSeparate(t *testing.T) {
	t.Parallel()
	in := apitest.Start(t, tokens+models)
	rights := []string{"read", "decide", "write", "control"}
	for _, c := range []struct{ method, path, body, right string }{
		{get, "/v1/models", "", "read"},
		{get, "/v1/models/load/keys", "", "read"},
		{get, "/v1/rejections", "", "read"},
		{get, "/v1/status", "", "read"},
		{get, "/metrics", "", "read"},
		{post, "/v1/predict", `{"type":"predict","model":"button","id":"u"}`, "decide"},
		{post, "/ofrep/v1/evaluate/flags/button", `{"context":{"targetingKey":"u"}}`, "decide"},
		{post, "/v1/predict", `{"model":"load","advice":{"a":1},"value":1}`, "write"},
		{post, "/v1/predict", `{"type":"predict","model":"button","id":"v","choice":"a","p":0.5}`, "write"},
		{post, "/v1/events", "1", "write"},
		{post, "/v1/events", `{"type":"tick"}`, "control"},
		{post, "/v1/events", `{"\u0074ype":"control","op":"freeze"}`, "control"},
		{post, "/v1/events", "1\n" + `{"type":"control","op":"reset"}`, "both"},
	} {
		for _, right := range append(rights, "unknown") {
			status, reply := in.With("secret-"+right).Do(c.method, c.path, c.body)
			switch {
			case right == c.right:
				assert.Less(t, status, 300, "%v: %s", c, reply)
			case slices.Contains(rights, right):
				assert.Equal(t, http.StatusForbidden, status, "%v with %s", c, right)
			default:
				assert.Equal(t, http.StatusUnauthorized, status, c)
			}
			assert.NotContains(t, reply, "secret-")
		}
		status, _ := in.Do(c.method, c.path, c.body)
		assert.Equal(t, http.StatusUnauthorized, status, c)
	}
	for _, path := range []string{"/healthz", "/readyz", "/", "/assets/main.js"} {
		status, _ := in.Do(get, path, "")
		assert.Equal(t, http.StatusOK, status, path)
	}
}

func TestPagesElsewhereAreKeptOut(t *testing.T) {
	t.Parallel()
	in := apitest.Start(t, "http: {hosts: [Forecasts.example]}"+models)
	for _, c := range []struct{ method, path, header, refusal string }{
		{post, "/v1/events", "Origin: http://other.example", "cross_origin"},
		{post, "/v1/predict", "Sec-Fetch-Site: cross-site", "cross_origin"},
		{post, "/v1/events", "Sec-Fetch-Site: same-site", "cross_origin"},
		{post, "/v1/events", "Host: rebound.example:8080", "unknown_host"},
		{get, "/v1/models", "Host: rebound.example", "unknown_host"},
		{post, "/v1/events", "Origin: " + in.URL, ""},
		{get, "/v1/models", "Host: forecasts.example:443", ""},
		{get, "/v1/models", "Host: localhost:9", ""},
		{get, "/v1/models", "Host: [::1]:9", ""},
		{get, "/readyz", "Host: balancer.example", ""},
	} {
		status, reply := in.Do(c.method, c.path, "1", c.header)
		assert.Equal(t, c.refusal != "", status == http.StatusForbidden, c)
		assert.Contains(t, reply, c.refusal)
	}
	assert.EqualValues(t, 1, eventCount(in.Client))
}

func TestReadinessGivesCauseAndRemedy(t *testing.T) {
	var status runner.Status
	handler, err := httpapi.New(httpapi.Config{
		Access: access.Policy{Listen: "127.0.0.1:0", Tokens: access.Tokens{Read: "r\n"}},
		Status: func() runner.Status { return status },
	})
	require.NoError(t, err)
	probe := func(token string) (int, string) {
		request, recorder := httptest.NewRequest(get, "/readyz", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "bearer "+token)
		handler.ServeHTTP(recorder, request)
		return recorder.Code, strings.TrimSpace(recorder.Body.String())
	}
	code, reply := probe("")
	assert.Equal(t, http.StatusServiceUnavailable, code)
	assert.Contains(t, reply, "not_joined")

	stop := &runner.Stop{Cause: runner.StateDamaged, Detail: "key alice", Remedy: "Restore it"}
	status = runner.Status{Joined: true, Partitions: []runner.PartitionStatus{{Partition: 0, State: runner.Running}, {Partition: 2, State: runner.Stopped, Stop: stop}}}
	code, reply = probe("r")
	assert.Equal(t, http.StatusServiceUnavailable, code)
	assert.JSONEq(t, `{"ready":false,"partitions":[0,2],"problems":[{"partition":2,"cause":"state_damaged","detail":"key alice","remedy":"Restore it"}]}`, reply)
	_, reply = probe("")
	assert.Contains(t, reply, "Restore it")
	assert.NotContains(t, reply, "alice")

	status.Partitions = nil
	code, _ = probe("")
	assert.Equal(t, http.StatusOK, code, "a spare instance is ready")
}
