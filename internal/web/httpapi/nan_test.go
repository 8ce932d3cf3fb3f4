package httpapi_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

func TestAForecastOfNaNSleeps(t *testing.T) {
	t.Parallel()
	in := apitest.Start(t, "models: {load: {kind: ensemble}}")
	status, body := in.Do(http.MethodPost, "/v1/predict", `{"id":"NaN","advice":{"a":NaN,"b":2}}`)
	assert.Equal(t, http.StatusOK, status, body)
	assert.Contains(t, body, `"id":"NaN","value":2,"weights":{"a":0,"b":1}`)
}
