//go:build unix

package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const steadyModels = `models:
  button: {kind: bandit, arms: [a, b, c], sticky: 1h}
  load: {kind: ensemble, rule: %s}
`

func reload(t *testing.T, service *process) (int, string) {
	t.Helper()
	return call(t, service.url("/v1/reload"), " ")
}

func mustReload(t *testing.T, service *process) string {
	t.Helper()
	code, body := reload(t, service)
	require.Equal(t, http.StatusOK, code, body)
	return body
}

func forecasts(count int) string {
	var events strings.Builder
	for i := range count {
		fmt.Fprintf(&events, `{"model":"load","key":"k%d","advice":{"good":%d,"bad":%d},"value":%[2]d}`+"\n", i%5, i%7, 3*i%11)
	}
	return events.String()
}

func TestReloadChangesModelsInPlaceOrNothing(t *testing.T) {
	t.Parallel()
	d := embedded(t, fmt.Sprintf(steadyModels, "hedge"))
	service := d.run()
	d.send(forecasts(20))
	d.awaitPublished(40)
	succeeded := func() bool {
		_, metrics := call(t, service.url("/metrics"), "")
		return strings.Contains(metrics, "\nweighvane_config_last_reload_successful 1\n")
	}
	assert.True(t, succeeded())

	const added = "  extra: {kind: series}\n"
	waitFor(t, "a checkpoint", func() bool {
		return status(t, service.url("/v1/models/load/learner?key=k0")) == http.StatusOK
	})
	for text, want := range map[string]string{
		fmt.Sprintf(steadyModels, "hedge") + added + "  bad: {kind: nothing}\n":            `"invalid_settings".*weighvane.yaml:5`,
		fmt.Sprintf(steadyModels, "hedge") + added + "memory: 1GiB\nlog: {level: debug}\n": `"restart_needed".*memory, log.level`,
		fmt.Sprintf(steadyModels, "boa") + added:                                           `"settings_conflict".*now \\"boa\\". To keep the learning, run .weighvane state rebuild --model load`,
	} {
		d.writeSettings(text)
		code, body := reload(t, service)
		assert.Equal(t, http.StatusBadRequest, code)
		assert.Regexp(t, want, body)
		assert.False(t, succeeded())
		code, _ = call(t, service.url("/v1/predict"), `{"model":"extra","value":1}`)
		assert.Equal(t, http.StatusNotFound, code)
	}

	// The remedy works beside the service, and the file is then accepted.
	d.writeSettings(fmt.Sprintf(steadyModels, "boa") + added)
	assert.Contains(t, d.command("", "state", "rebuild", "--model", "load"), "relearned 20 rounds for 5 keys")
	service.signal(syscall.SIGHUP)
	service.await(`reloaded the settings" added=\[extra\] changed=\[load\]`)
	assert.True(t, succeeded())
	assert.Contains(t, predict(t, service, `{"model":"extra","value":1}`), `"type":"prediction"`)
	_, learner := call(t, service.url("/v1/models/load/learner?key=k0"), "")
	assert.Contains(t, learner, `"rule":"boa"`)
	assert.Contains(t, learner, `"rounds":4`)

	refused := start(t, d.dir, "control", "drop", "--model", "extra")
	assert.NotZero(t, refused.wait())
	assert.Contains(t, refused.output(), "still in the settings")
	d.writeSettings(fmt.Sprintf(steadyModels, "boa"))
	assert.Contains(t, mustReload(t, service), `"removed":["extra"]`)
	assert.Contains(t, d.command("", "control", "drop", "--model", "extra"), "Dropped model extra: 1 key")
	assert.Contains(t, d.command("", "state", "reset", "--model", "load"), "Forgot model load: 5 keys, 20 rounds")
	assert.Equal(t, 1, strings.Count(service.output(), "joined the group"))
	service.stop()
	assert.NotContains(t, d.command("", "state", "show"), "extra")
}

func TestReplayAndRebuildFollowChangesOfSettings(t *testing.T) {
	t.Parallel()
	editions := []string{
		"models: {load: {kind: ensemble, rule: hedge, shadows: [mlpol]}}\n",
		"models: {load: {kind: ensemble, rule: mlpol, publish: []}, late: {kind: series}}\n",
		"models: {load: {kind: ensemble, rule: mlpol}, late: {kind: series, seed: 1}}\n",
	}
	// Events that name no model have one only under the first edition, and late has none there.
	events := forecasts(10) + `{"advice":{"good":1,"bad":2},"value":1}` + "\n" + `{"model":"late","value":3}` + "\n"
	d := embedded(t, editions[0])
	service := d.run()
	d.send(events)
	d.writeSettings(editions[1])
	mustReload(t, service)
	d.send(events)
	d.requireSameAsReplay()
	service.stop()
	d.writeSettings(editions[2])
	service = d.run()
	d.send(events)
	d.requireSameAsReplay()
	service.stop()

	learner := func() string { return d.command("", "state", "show", "--json", "--model", "load", "--key", "k1") }
	before, totals := learner(), d.command("", "state", "show")
	assert.Contains(t, d.command("", "state", "rebuild"), "relearned 32 rounds")
	assert.Equal(t, before, learner())
	assert.Equal(t, totals, d.command("", "state", "show"))
	assert.Contains(t, d.command("", "state", "rebuild", "--model", "late", "--present-settings"), "relearned 2 rounds")
}

// visitors asks for each unit's arm again and again, on every instance, and for predictions of a steady series.
func visitors(ctx context.Context, t *testing.T, services []*process) (requests func() int) {
	var running sync.WaitGroup
	var mu sync.Mutex
	arms, count := map[int]string{}, 0
	ask := func(url, body string) (value string) {
		response, err := http.Post(url, "application/json", strings.NewReader(body)) //nolint:noctx // it must not be cut short
		if !assert.NoError(t, err) {
			return ""
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		assert.Equal(t, http.StatusOK, response.StatusCode, string(text))
		var flag struct{ Variant string }
		assert.NoError(t, json.Unmarshal(text, &flag))
		return flag.Variant
	}
	for _, service := range services {
		base := service.url("")
		running.Go(func() {
			for n := 0; ctx.Err() == nil && !t.Failed(); n++ {
				unit := n % 40
				arm := ask(base+"/ofrep/v1/evaluate/flags/button", fmt.Sprintf(`{"context":{"targetingKey":"u%d","key":"site%d"}}`, unit, unit%8))
				ask(base+"/v1/predict", fmt.Sprintf(`{"model":"load","key":"k%d","advice":{"good":%d,"bad":9},"value":%[2]d}`, n%5, n%7))
				mu.Lock()
				if first, seen := arms[unit]; seen {
					assert.Equal(t, first, arm, "the arm of unit %d", unit)
				}
				arms[unit] = arm
				count += 2
				mu.Unlock()
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	return func() int {
		running.Wait()
		return count
	}
}

func changesUnderLoad(t *testing.T, b *brokers) {
	edition := func(rule string, test int) string {
		return fmt.Sprintf(steadyModels, rule) + fmt.Sprintf("  test%d: {kind: bandit, arms: [x, y]}\n", test)
	}
	const shadowed = "hedge, shadows: [mlpol]"
	d := b.deploy(t, edition(shadowed, 0))
	services := []*process{d.launch(), d.launch(), d.launch()}
	for _, service := range services {
		waitFor(t, "one partition each", func() bool {
			code, body := call(t, service.url("/readyz"), "")
			return code == http.StatusOK && regexp.MustCompile(`"partitions":\[\d\]`).MatchString(body)
		})
		assert.Equal(t, http.StatusOK, status(t, service.url("/servingz")))
	}
	joins := func() (count int) {
		for _, service := range services {
			count += strings.Count(service.output(), "joined the group")
		}
		return count
	}
	joined := joins()
	d.send(forecasts(50))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	requests := visitors(ctx, t, services)

	for test := 1; test <= 10; test++ {
		d.configure(edition(shadowed, test))
		for i := range services {
			service := services[(test+i)%len(services)]
			mustReload(t, service)
			// The new test works on this instance while the others have yet to reload.
			for key := range 4 {
				code, body := call(t, service.url("/v1/predict"), fmt.Sprintf(`{"model":"test%d","key":"k%d"}`, test, key))
				require.Equal(t, http.StatusOK, code, body)
			}
		}
	}
	d.configure(edition("mlpol", 10))
	for _, service := range services {
		assert.Contains(t, mustReload(t, service), `"changed":["load"]`)
	}
	assert.Contains(t, d.command("", "control", "drop", "--model", "test1"), "Dropped model test1: 4 keys")
	replayed := d.replayed().ofModel("load").withoutRepeats()
	assert.Contains(t, d.command("", "state", "rebuild", "--model", "load", "--skip-offsets", "0:0..20"), "Left out")
	time.Sleep(time.Second)
	stop()
	t.Log(requests(), "requests")
	assert.Equal(t, joined, joins(), "rebalances")
	assert.Subset(t, d.published().ofModel("load"), replayed[:min(len(replayed), 500)])
	requireSameStreams(t, d.replayed().ofModel("button").withoutRepeats(), d.published().ofModel("button").withoutRepeats())
}
