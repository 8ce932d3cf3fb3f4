package dashboard_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
	"github.com/weighvane/weighvane/stream"
)

// owned returns an instance's partitions, or nil unless it is ready.
func owned(in *apitest.Instance) []int {
	status := apitest.Get[struct {
		Ready      bool
		Partitions []int
	}](in.Client, "/v1/status")
	if !status.Ready {
		return nil
	}
	return status.Partitions
}

func keyOn(partition, partitions int) string {
	for i := 0; ; i++ {
		if key := fmt.Sprint("k", i); stream.Murmur2.Partition([]byte(key), partitions) == partition {
			return key
		}
	}
}

func testFullStore(t *testing.T, b *browser) {
	redis := testenv.StartRedis(t)
	kafka := testenv.StartFakeKafka(t)
	kafka.SessionTimeout = 6 * time.Second
	settings := apitest.KafkaSettings(t, kafka, 2) + fmt.Sprintf("redis: {url: %q}\n", redis.URL()) + ensemble
	owner, other := apitest.Start(t, settings), apitest.Start(t, settings)
	var shares []int
	apitest.Await(t, "a partition each", func() bool {
		shares = append(owned(owner), owned(other)...)
		return len(shares) == 2 && len(owned(other)) == 1
	})
	key := keyOn(shares[0], 2)
	owner.Send(round(key, 1), round(keyOn(shares[1], 2), 1))
	b.visit(t, other.URL)
	b.seePart(".card", "2 keys")
	b.learning("Yes", "")

	require.NoError(t, redis.Client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	status, body := owner.Do(http.MethodPost, "/v1/events", round(key, 2))
	require.Equal(t, http.StatusAccepted, status, body)
	b.learning("Unknown", "has saved nothing")
	b.visit(t, owner.URL)
	b.learning("No", "The store is not taking checkpoints")
	b.seePart(".alert", "OOM")

	require.NoError(t, redis.Client.ConfigSet(t.Context(), "maxmemory", "0").Err())
	b.seePart(".card", "3 rounds")
	b.learning("Yes", "")
}

func testKafkaOutage(t *testing.T, b *browser) {
	kafka := testenv.StartFakeKafka(t)
	kafka.SessionTimeout = 6 * time.Second
	var hung, down atomic.Bool
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	kafka.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		if hung.Load() {
			kafka.Fake.SleepControl(func() { <-released })
		}
		if down.Load() {
			return nil, errors.New("the broker is down"), true
		}
		return nil, nil, false
	})
	in := apitest.Start(t, apitest.KafkaSettings(t, kafka, 1)+ensemble)
	defer release()
	defer down.Store(false)
	b.visit(t, in.URL)

	for _, outage := range []*atomic.Bool{&hung, &down} {
		in.Send(round("k", 1))
		b.learning("Yes", "")
		outage.Store(true)
		b.learning("Unknown", "Kafka or the store did not answer")
		assert.NotContains(t, b.text("main"), "Yes")
		assert.Contains(t, b.text(".card"), "1 key", "the store's figures are still shown")
		outage.Store(false)
		release()
	}
	in.Send(round("k", 1))
	b.learning("Yes", "")
}

func testHungService(t *testing.T, b *browser) {
	in := apitest.Start(t, ensemble)
	in.Send(round("k", 1))
	target, err := url.Parse(in.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	var gate sync.RWMutex
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gate.RLock()
		defer gate.RUnlock()
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b.visit(t, proxy.URL)
	b.learning("Yes", "")

	gate.Lock()
	release := sync.OnceFunc(gate.Unlock)
	defer release()
	// These words come from the page's own timer, before the request has timed out.
	b.seePart(".alert", "Nothing has come for")
	b.see("#pulse", "Not live")
	assert.NotRegexp(t, "Yes|just now", b.text("main"))
	release()
	b.see("#pulse", "Live")
	b.learning("Yes", "")
}
