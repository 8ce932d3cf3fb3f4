package httpapi_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/open-feature/go-sdk-contrib/providers/ofrep"
	"github.com/open-feature/go-sdk/openfeature"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

func TestOpenFeatureProvider(t *testing.T) {
	t.Parallel()
	in := apitest.Start(t, tokens+models)
	provider := ofrep.NewProvider(in.URL, ofrep.WithBearerToken("secret-decide"))
	byAPIKey := ofrep.NewProvider(in.URL, ofrep.WithApiKeyAuth("secret-decide"))

	const users = 30
	chosen := map[string]int{}
	for i := range users {
		user := openfeature.FlattenedContext{"targetingKey": fmt.Sprint("user", i), "key": "fr", "plan": map[string]int{"seats": 3}}
		detail := provider.StringEvaluation(t.Context(), "button", "fallback", user)
		require.NoError(t, detail.Error())
		assert.Equal(t, openfeature.SplitReason, detail.Reason)
		assert.Equal(t, detail.Value, detail.Variant)
		assert.InDelta(t, 1.0/3, detail.FlagMetadata["p"], 1e-12)
		assert.Equal(t, detail, byAPIKey.StringEvaluation(t.Context(), "button", "fallback", user))
		chosen[detail.Value]++
	}
	assert.Len(t, chosen, 3)
	reader := in.With("secret-read")
	reader.Settled()
	assert.EqualValues(t, users, apitest.Get[engine.LearnerView](reader, "/v1/models/button/learner?key=fr").Pending)

	only := provider.StringEvaluation(t.Context(), "button", "", openfeature.FlattenedContext{"targetingKey": 7, "eligible": []string{"c"}})
	assert.Equal(t, "c", only.Value)

	for _, c := range []struct {
		flag    string
		context openfeature.FlattenedContext
		code    openfeature.ErrorCode
	}{
		{"nope", openfeature.FlattenedContext{"targetingKey": "u"}, openfeature.FlagNotFoundCode},
		{"load", openfeature.FlattenedContext{"targetingKey": "u"}, openfeature.FlagNotFoundCode},
		{"button", nil, openfeature.TargetingKeyMissingCode},
		{"button", openfeature.FlattenedContext{"targetingKey": ""}, openfeature.TargetingKeyMissingCode},
		{"button", openfeature.FlattenedContext{"targetingKey": "u", "key": []int{1}}, openfeature.InvalidContextCode},
		{"button", openfeature.FlattenedContext{"targetingKey": "u", "eligible": []string{"z"}}, openfeature.InvalidContextCode},
	} {
		detail := provider.StringEvaluation(t.Context(), c.flag, "fallback", c.context)
		assert.Equal(t, c.code, detail.ResolutionDetail().ErrorCode, c)
		assert.Equal(t, "fallback", detail.Value)
	}

	status, reply := in.With("secret-decide").Do(post, "/ofrep/v1/evaluate/flags/button", "{")
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, reply, `{"key":"button","errorCode":"PARSE_ERROR"`)
	status, reply = in.With("secret-decide").Do(post, "/ofrep/v1/evaluate/flags", "{}")
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, reply, "ask for one flag")
}
