package httpapi_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
	"github.com/weighvane/weighvane/stream"
)

func TestAModelThatThePartitionLacksIsAnErrorThatSaysToRetry(t *testing.T) {
	t.Parallel()
	yaml := apitest.Kafka(t, 1) + models
	in := apitest.Start(t, yaml)
	settings, err := config.Parse("settings", []byte(yaml), config.Flags{})
	require.NoError(t, err)
	// This is what another instance, which lacks the model, writes.
	without := admin.Record{Type: admin.ChangeSettings, At: time.Now().Add(time.Hour).UnixMilli(), Changes: admin.Changes{"button": {}}}
	require.NoError(t, in.Service.Client.Publish(t.Context(), settings.Kafka.Topics.Events, 0, []stream.Record{without.Encode(settings.Kafka.Group)}))

	status, reply := in.Do(post, "/ofrep/v1/evaluate/flags/button", `{"context":{"targetingKey":"u"}}`)
	assert.Equal(t, http.StatusInternalServerError, status)
	assert.Contains(t, reply, "retry shortly")
	status, reply = in.Do(post, "/v1/predict", `{"type":"predict","model":"button"}`)
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, reply, "retry shortly")
}
