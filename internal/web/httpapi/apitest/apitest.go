// Package apitest runs a whole service for a test, and calls its HTTP routes.
package apitest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/inspect"
	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// Patience is how long a test waits for a condition.
const Patience = 60 * time.Second

// Client calls one service.
type Client struct {
	T   testing.TB
	URL string
	// Token is sent as a bearer token, unless it is empty.
	Token string
}

// Instance is a running service.
type Instance struct {
	Client
	Service *service.Service
	// Stop ends the service before the test does.
	Stop func()
}

// Kafka starts a broker, and returns the settings of new topics on it with so many partitions.
func Kafka(t testing.TB, partitions int) string {
	return KafkaSettings(t, testenv.StartKafka(t), partitions)
}

// KafkaSettings is Kafka for a broker that the test has started.
func KafkaSettings(t testing.TB, k *testenv.Kafka, partitions int) string {
	topic := func() string { return k.Topic(t, partitions) }
	return fmt.Sprintf("kafka:\n  brokers: [%s]\n  group: %s\n  session_timeout: %v\n  topics: {events: %s, predictions: %s, scores: %s, rejected: %s}\n",
		strings.Join(k.Brokers, ", "), testenv.Unique("group"), k.SessionTimeout, topic(), topic(), topic(), topic())
}

// Start runs a service with these settings on a free port, and returns once it is ready.
func Start(t testing.TB, yaml string) *Instance {
	settings, err := config.Parse("settings", []byte(yaml), config.Flags{Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	s, err := service.Open(service.Options{Settings: settings, DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}, "127.0.0.1:0", "test")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx) }()

	in := &Instance{Client: Client{T: t, URL: "http://" + s.HTTPAddr}, Service: s}
	in.Stop = sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		defer s.Close()
		require.NoError(t, <-ended)
	})
	t.Cleanup(in.Stop)
	Await(t, "readiness", func() bool { status, _ := in.Do(http.MethodGet, "/readyz", ""); return status == http.StatusOK })
	return in
}

// Await polls until a condition holds.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waiting for %s", what)
	}
}

// With returns a client that has another token.
func (c Client) With(token string) Client {
	c.Token = token
	return c
}

// Do returns a reply's status and body. Each header is "Name: value".
func (c Client) Do(method, path, body string, headers ...string) (int, string) {
	c.T.Helper()
	request, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	require.NoError(c.T, err)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.T, err)
	return response.StatusCode, string(text)
}

// Send posts events, and returns once the views show them.
func (c Client) Send(events ...string) {
	c.T.Helper()
	status, body := c.Do(http.MethodPost, "/v1/events", strings.Join(events, "\n"))
	require.Equal(c.T, http.StatusAccepted, status, body)
	c.Settled()
}

// Settled returns the overview once it covers the whole log.
func (c Client) Settled() (overview inspect.Overview) {
	c.T.Helper()
	Await(c.T, "a lag of 0", func() bool {
		overview = Get[inspect.Overview](c, "/v1/models")
		return overview.Lag != nil && *overview.Lag == 0
	})
	return overview
}

// Get returns a view that must exist.
func Get[T any](c Client, path string) (view T) {
	c.T.Helper()
	status, body := c.Do(http.MethodGet, path, "")
	require.Equal(c.T, http.StatusOK, status, body)
	require.NoError(c.T, json.Unmarshal([]byte(body), &view))
	return view
}
