// Package examples_test runs each example as its README says, against the real service.
package examples_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

const patience = 2 * time.Minute

func TestExamples(t *testing.T) {
	weighvane := testenv.Build(t, "cmd/weighvane")
	for name, example := range map[string]func(*testing.T, service){"ensemble": ensemble, "abtest": abtest} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listen, broker := fmt.Sprint("127.0.0.1:", testenv.FreePort(t)), fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
			testenv.Start(t, weighvane, "run", "--config", name+"/weighvane.yaml", "--data-dir", t.TempDir(),
				"--listen", listen, "--broker-listen", broker)
			s := service{url: "http://" + listen, broker: broker}
			require.EventuallyWithT(t, func(t *assert.CollectT) { s.get(t, "/readyz", nil) }, patience, 50*time.Millisecond)
			example(t, s)
		})
	}
}

func ensemble(t *testing.T, s service) {
	producer, consumer := testenv.Build(t, "examples/ensemble/producer"), testenv.Build(t, "examples/ensemble/consumer")
	run(t, producer, "-broker", s.broker, "-hours", "20", "-pause", "0")
	s.learned(t, "load", "north", 20)

	// Publish the predictions again, as the next owner does after a crash.
	client, err := stream.New(stream.Config{Brokers: []string{s.broker}})
	require.NoError(t, err)
	defer client.Close()
	published, err := client.Fetch(t.Context(), "weighvane.predictions", 0, 0, time.Second)
	require.NoError(t, err)
	require.NotEmpty(t, published.Records)
	require.NoError(t, client.Publish(t.Context(), "weighvane.predictions", 0, published.Records))

	run(t, producer, "-broker", s.broker, "-hours", "80", "-pause", "0")
	lines, log := run(t, consumer, "-broker", s.broker, "-count", "100")
	assert.Equal(t, len(published.Records), strings.Count(log, "skipped a repeat"))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(lines))), 100)
	assert.Regexp(t, `^north \S+/079 +1\d\d\.\d +biased=\S+ careful=\S+ noisy=\S+$`, lines[99])

	learner := s.learned(t, "load", "north", 100)
	assert.Greater(t, learner.Weights["careful"], 0.5)
	assert.Less(t, learner.MeanLoss, learner.EvenMeanLoss)
}

func abtest(t *testing.T, s service) {
	lines, _ := run(t, testenv.Build(t, "examples/abtest"), "-url", s.url, "-visitors", "2000", "-pause", "0")
	require.Len(t, lines, 3)
	shown := map[string]int64{}
	for _, line := range lines[1:] {
		for column, arm := range strings.Fields(lines[0]) {
			count, err := strconv.ParseInt(strings.Fields(line)[column], 10, 64)
			require.NoError(t, err)
			shown[arm] += count
		}
	}
	rates := map[string]float64{}
	for _, arm := range s.learned(t, "checkout", "", 2000).Experiment.Arms {
		assert.Equal(t, shown[arm.Arm], arm.Trials, arm.Arm)
		rates[arm.Arm] = arm.Rate
	}
	assert.InDelta(t, 0.12, rates["free_shipping"], 0.07, "purchases must be joined to their decisions")
}

// run returns the lines that a program prints, and its log.
func run(t *testing.T, program string, args ...string) (lines []string, log string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Stderr = &stderr
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	return strings.Split(strings.TrimRight(string(output), "\n"), "\n"), stderr.String()
}

type service struct{ url, broker string }

func (s service) get(t require.TestingT, path string, into *engine.LearnerView) {
	response, err := http.Get(s.url + path)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	if into != nil {
		require.NoError(t, json.NewDecoder(response.Body).Decode(into))
	}
}

// learned returns a learner once it has learned from so many rounds.
func (s service) learned(t *testing.T, model, key string, rounds uint64) (learner engine.LearnerView) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		s.get(t, "/v1/models/"+model+"/learner?key="+key, &learner)
		assert.Equal(t, rounds, learner.Rounds)
	}, patience, 50*time.Millisecond)
	return learner
}
