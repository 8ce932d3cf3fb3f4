//go:build unix

package stream_test

import (
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/stream"
)

// The benchmarks alternate between this package and kafka-go's plain calls, on the same records.
// They count this process's CPU time, so the broker is librdkafka's mock, in a process of its own.

const benchRecords = 1000

func benchSetup(b *testing.B) (ours *stream.Client, theirs *kafka.Client, topic string, batch []stream.Record) {
	topic = "bench"
	brokers := startMockCluster(b, topic)
	kcat(b, brokers, "creates the topic\n", "-P", "-t", topic, "-p", "1")
	ours = connect(b, stream.Config{Brokers: brokers})
	transport := &kafka.Transport{}
	b.Cleanup(transport.CloseIdleConnections)
	batch = records(numbered(benchRecords, 200)...)
	for i := range batch {
		batch[i].Key = []byte("store-17")
		batch[i].Headers = []stream.Header{{Key: "source-partition", Value: []byte("0")}, {Key: "source-offset", Value: []byte("1234567")}}
	}
	return ours, &kafka.Client{Addr: kafka.TCP(brokers...), Transport: transport}, topic, batch
}

// compare reports the CPU time for each record on both sides. Each function returns how many it moved.
func compare(b *testing.B, ours, theirs func() int) {
	var spent, moved [2]float64
	for b.Loop() {
		for side, run := range []func() int{ours, theirs} {
			start := cpuTime(b)
			for range 50 { // Long enough for each side to pay for its own garbage.
				moved[side] += float64(run())
			}
			spent[side] += cpuTime(b) - start
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(spent[0]/moved[0], "cpu-ns/record")
	b.ReportMetric(spent[1]/moved[1], "kafka-go-cpu-ns/record")
	b.ReportMetric(spent[1]/moved[1]/(spent[0]/moved[0]), "times-cheaper")
}

func cpuTime(b *testing.B) float64 {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkPublish(b *testing.B) {
	ours, theirs, topic, batch := benchSetup(b)
	prepared := plainRecords(batch)
	compare(b, func() int {
		require.NoError(b, ours.Publish(b.Context(), topic, 0, batch))
		return len(batch)
	}, func() int {
		for i := range prepared {
			prepared[i].Key, prepared[i].Value = kafka.NewBytes(batch[i].Key), kafka.NewBytes(batch[i].Value)
		}
		response, err := theirs.Produce(b.Context(), &kafka.ProduceRequest{Topic: topic, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(prepared...)})
		require.NoError(b, err)
		require.NoError(b, response.Error)
		return len(batch)
	})
}

func BenchmarkFetch(b *testing.B) {
	ours, theirs, topic, batch := benchSetup(b)
	require.NoError(b, ours.Publish(b.Context(), topic, 0, batch))
	scratch := make([]byte, 1000)
	compare(b, func() int {
		fetched, err := ours.Fetch(b.Context(), topic, 0, 0, time.Second)
		require.NoError(b, err)
		defer fetched.Release()
		return len(fetched.Records)
	}, func() (count int) {
		response, err := theirs.Fetch(b.Context(), &kafka.FetchRequest{Topic: topic, MinBytes: 1, MaxBytes: 1 << 20, MaxWait: time.Second})
		require.NoError(b, err)
		for ; ; count++ {
			record, err := response.Records.ReadRecord()
			if err != nil {
				require.ErrorIs(b, err, io.EOF)
				return count
			}
			for _, field := range []kafka.Bytes{record.Key, record.Value} {
				_, _ = field.Read(scratch) // From memory.
				field.Close()
			}
		}
	})
}
