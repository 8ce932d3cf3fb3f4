package httpapi_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

func TestAnUploadWaitsForMemoryAndHoldsUpOnlyOtherUploads(t *testing.T) {
	t.Parallel()
	in := apitest.Start(t, "memory: 64MiB")
	stuck, err := net.Dial("tcp", in.Service.HTTPAddr)
	require.NoError(t, err)
	defer stuck.Close()
	// The server asks for the body only once it has the memory for it.
	_, err = fmt.Fprintf(stuck, "POST /v1/events HTTP/1.1\r\nHost: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", in.Service.HTTPAddr, 15<<20)
	require.NoError(t, err)
	_, err = io.ReadFull(stuck, make([]byte, len("HTTP/1.1 100")))
	require.NoError(t, err)

	padded := func(size int) string { return "1" + strings.Repeat("\n", size) + "2" }
	answered := make(chan int, 1)
	go func() {
		// Hiding the reader's type hides the body's length.
		response, err := http.Post(in.URL+"/v1/events", "", io.MultiReader(strings.NewReader(padded(2<<20)))) //nolint:noctx // the server times out
		if assert.NoError(t, err) {
			response.Body.Close()
			answered <- response.StatusCode
		}
		close(answered)
	}()
	in.Send(padded(500_000))
	status, body := in.Do(http.MethodPost, "/v1/predict", `{"value":3}`)
	assert.Equal(t, http.StatusOK, status, body)
	assert.Empty(t, answered)

	stuck.Close()
	assert.Equal(t, http.StatusAccepted, <-answered)
	assert.EqualValues(t, 5, in.Settled().Models[0].Events)
}
