package httpapi_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
	"github.com/weighvane/weighvane/stream"
)

// BenchmarkPredictLatency sets POST /v1/predict beside a record's trip through a loop that only
// copies one topic to another. Each iteration is a second of each at 1,000 a second.
func BenchmarkPredictLatency(b *testing.B) {
	in := apitest.Start(b, apitest.Kafka(b, 1)+fmt.Sprintf("redis: {url: %q}", testenv.StartRedis(b).URL())+models)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	defer client.CloseIdleConnections()
	predict := func(event string) {
		response, err := client.Post(in.URL+"/v1/predict", "application/json", strings.NewReader(event))
		if assert.NoError(b, err) {
			defer response.Body.Close()
			_, _ = io.Copy(io.Discard, response.Body)
			assert.Equal(b, http.StatusOK, response.StatusCode)
		}
	}
	copied := startCopyLoop(b, in.Service.Client)
	paced(-1, predict)
	paced(-1, copied)

	var ours, baseline []time.Duration
	for second := 0; b.Loop(); second++ {
		ours, baseline = append(ours, paced(second, predict)...), append(baseline, paced(second, copied)...)
	}
	slices.Sort(ours)
	slices.Sort(baseline)
	for _, percentile := range []int{50, 99} {
		at := len(ours) * percentile / 100
		b.ReportMetric(ours[at].Seconds()*1000, fmt.Sprintf("p%d-ms", percentile))
		b.ReportMetric(float64(ours[at])/float64(baseline[at]), fmt.Sprintf("p%d/copy", percentile))
	}
}

// paced starts a call each millisecond for a second, whether or not earlier ones have returned.
func paced(second int, call func(event string)) []time.Duration {
	took := make([]time.Duration, 1000)
	var calls sync.WaitGroup
	start := time.Now()
	for i := range took {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Millisecond)))
		sent := time.Now()
		calls.Go(func() {
			call(fmt.Sprintf(`{"type":"predict","model":"button","id":"%d.%d"}`, second, i))
			took[i] = time.Since(sent)
		})
	}
	calls.Wait()
	return took
}

// startCopyLoop returns a function that writes a record and waits for its copy.
func startCopyLoop(b *testing.B, client *stream.Client) func(event string) {
	ctx, from, to := b.Context(), testenv.Unique("from"), testenv.Unique("to")
	require.NoError(b, client.CreateTopic(ctx, from, 1))
	require.NoError(b, client.CreateTopic(ctx, to, 1))
	var readers sync.WaitGroup
	b.Cleanup(readers.Wait)
	var waiting sync.Map
	readers.Go(func() {
		follow(ctx, client, from, func(records []stream.Record) { _ = client.Publish(ctx, to, 0, records) })
	})
	readers.Go(func() {
		follow(ctx, client, to, func(records []stream.Record) {
			for _, record := range records {
				if arrived, ok := waiting.LoadAndDelete(string(record.Value)); ok {
					close(arrived.(chan struct{}))
				}
			}
		})
	})
	return func(event string) {
		arrived := make(chan struct{})
		waiting.Store(event, arrived)
		if assert.NoError(b, client.Publish(ctx, from, 0, []stream.Record{{Value: []byte(event)}})) {
			<-arrived
		}
	}
}

func follow(ctx context.Context, client *stream.Client, topic string, take func([]stream.Record)) {
	for offset := int64(0); ; {
		batch, err := client.Fetch(ctx, topic, 0, offset, time.Second)
		if err != nil {
			return
		}
		take(batch.Records)
		offset = batch.Next
	}
}
