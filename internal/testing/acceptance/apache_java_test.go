//go:build unix

package acceptance

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weighvane/weighvane/internal/testing/testenv"
)

// javaPeer drives testdata/Peer.java.
type javaPeer struct {
	t        *testing.T
	commands io.Writer
	replies  *bufio.Scanner
}

func startJavaPeer(t *testing.T, b *brokers) *javaPeer {
	// Snappy and zstd unpack their native libraries, and a killed JVM leaves those behind.
	command := testenv.Java(t, "-Djava.io.tmpdir="+t.TempDir(), filepath.Join("testdata", "Peer.java"), strings.Join(b.Brokers, ","))
	var log bytes.Buffer
	command.Stderr = &log
	commands, err := command.StdinPipe()
	require.NoError(t, err)
	replies, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // It is killed.
		if t.Failed() {
			t.Logf("the Java peer printed:\n%s", &log)
		}
	})
	return &javaPeer{t, commands, bufio.NewScanner(replies)}
}

// do runs one command, and returns what it printed.
func (p *javaPeer) do(words ...string) string {
	p.t.Helper()
	_, err := fmt.Fprintln(p.commands, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	require.NoError(p.t, err)
	var printed strings.Builder
	for p.replies.Scan() {
		if p.replies.Text() == "done" {
			return printed.String()
		}
		printed.WriteString(p.replies.Text() + "\n")
	}
	require.FailNow(p.t, "the Java peer exited", words[0])
	return ""
}

// codecs are in the order of their numbers in a batch's attributes.
var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

func javaCodecs(t *testing.T, b *brokers) {
	const count = 50
	d, java := b.deploy(t, seriesModel), startJavaPeer(t, b)
	sent := 0
	exchange := func(codec string) {
		d.configure("  compression: " + codec + "\n" + seriesModel)
		service := d.run()
		java.do("send", codec, d.events, readings(uint64(sent), count))
		sent += count
		d.awaitPredictions(3 * sent)
		service.stop()
	}
	for _, codec := range codecs {
		java.do("open", codec, "compression.type="+codec)
		exchange(codec)
	}
	// Now the brokers unpack every batch, and pack it with another codec.
	for i, codec := range codecs[1:] {
		b.Configure(t, "compression.type", codecs[1+(i+1)%4], d.events, d.predictions())
		exchange(codec)
	}

	d.requirePredictions(sent)
	requireSameStreams(t, d.replayed().ofType("prediction"), parseOutputs(t, java.do("read", d.predictions())).withoutRepeats())
	for _, topic := range []string{d.events, d.predictions()} {
		assert.Len(t, d.codecsIn(topic, 3*sent), len(codecs), topic)
	}
}

// codecsIn returns the codecs of a topic's first records.
func (d *onApache) codecsIn(topic string, records int) map[uint8]bool {
	client, found := d.kafka.Client(d.t, kgo.ConsumeTopics(topic)), map[uint8]bool{}
	for records > 0 {
		fetches := client.PollFetches(d.t.Context())
		require.NoError(d.t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { found[r.Attrs.CompressionType()] = true })
		records -= fetches.NumRecords()
	}
	return found
}

func javaTransactions(t *testing.T, b *brokers) {
	d, java := b.deploy(t, seriesModel), startJavaPeer(t, b)
	service := d.run()
	java.do("open", "patient", "transactional.id="+d.events, "transaction.timeout.ms=600000")
	transact := func(producer string, seed uint64) {
		java.do("begin", producer)
		java.do("send", producer, d.events, readings(seed, 5))
	}
	transact("patient", 1)
	java.do("commit", "patient")
	transact("patient", 2)
	java.do("abort", "patient")
	// A restart must find its place among markers and aborted records.
	committed := jsonReadings(1, 5)
	d.requireAsIfSent(committed)
	service.stop()
	service = d.run()

	// An open transaction holds back the plain records behind it too.
	transact("patient", 3)
	d.produce(readings(4, 5))
	awaitReady(t, service)
	assert.Contains(t, d.checked(), "records that wait for it: 30")
	waitFor(t, "the held records to count as lag", func() bool {
		_, models := call(t, service.url("/v1/models"), "")
		var overview struct{ Lag int64 }
		require.NoError(t, json.Unmarshal([]byte(models), &overview))
		return overview.Lag >= 30
	})
	d.requireAsIfSent(committed)
	java.do("commit", "patient")
	committed += jsonReadings(3, 5) + jsonReadings(4, 5)
	d.requireAsIfSent(committed)

	// The broker aborts one that its producer has forgotten.
	java.do("open", "forgetful", "transactional.id="+d.events+"-2", "transaction.timeout.ms=10000")
	transact("forgetful", 5)
	d.produce(readings(6, 5))
	d.requireAsIfSent(committed + jsonReadings(6, 5))
	d.requirePredictions(20)
	awaitReady(t, service)
}
