package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
	"github.com/weighvane/weighvane/stream"
)

func testSources(t *testing.T, b *browser) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer registry.Close()
	in := apitest.Start(t, "schema_registry: {url: "+registry.URL+"}\nsources: {readings: {topic: meters, format: avro, from: earliest}}")
	b.visit(t, in.URL)
	b.seePart("tbody tr", "readingsLivemeters")

	require.NoError(t, in.Service.Client.Publish(t.Context(), "meters", 0, []stream.Record{{Value: []byte{0, 0, 0, 0, 1, 2}}}))
	b.seePart("tbody tr", "readingsPaused")
	b.seePart(".verdict", "Source readings is paused")
	b.fitsAPhone()
	assert.Empty(t, b.Console())
}
