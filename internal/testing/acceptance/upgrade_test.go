//go:build unix

package acceptance

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

const (
	firstRelease = "d28c141"
	upgradeStep  = 50 * time.Millisecond
	// unchangingSettings avoid auto, the standard panel and bandits, which store more than the first release did.
	unchangingSettings = `memory: 8MiB
models:
  demand: {kind: series, rule: hedge, experts: {last: {kind: last}, smooth: {kind: ewma, alpha: 0.3}}}
  load: {kind: ensemble, rule: mlpol, window: 1s}
`
)

func TestARollingUpgradeLosesNothing(t *testing.T) {
	slow(t)
	release := buildCommit(t, firstRelease)
	kafka := testenv.StartApacheKafka(t, testenv.ApacheOptions{})
	onRelease := func(t *testing.T, settings string) *pair {
		redis := testenv.StartRedis(t)
		p := newPair(t, kafka.Kafka, "redis: {url: "+redis.URL()+"}\n"+settings, state.RedisConfig{URL: redis.URL()})
		p.release = release
		p.instances = [2]*process{p.run(), p.run()}
		awaitShared(t, p.instances[:]...)
		return p
	}

	t.Run("rules that never change give the same bytes, and roll back", func(t *testing.T) {
		p := onRelease(t, unchangingSettings)
		p.withoutBandit = true
		p.requireExactThrough(upgradeStep, func() {
			for _, next := range []string{"", release, ""} {
				p.rollTo(next)
			}
		})
	})

	t.Run("the default rules answer and learn each event once", func(t *testing.T) {
		p := onRelease(t, faultSettings)
		p.runThrough(upgradeStep, func() {
			p.rollTo("")
			p.visitWith(release)
		})
		published := p.published().withoutRepeats()
		require.Equal(t, p.replayed().withoutRepeats().identities(), published.identities())
		learned := p.totals()
		t.Logf("%d different outputs; totals %+v", len(published), learned)

		// The way back from entries that the release cannot read. It counts the rounds afresh, too.
		p.release = release
		p.command("", "state", "rebuild")
		assert.Equal(t, p.totals(), learned)
		p.instances = [2]*process{p.run(), p.run()}
		p.runThrough(upgradeStep, p.awaitFreshProgress)
	})
}

// buildCommit builds the command as it was at a commit, and returns its path.
func buildCommit(t *testing.T, commit string) string {
	dir := t.TempDir()
	archive := filepath.Join(dir, "source.tar")
	finish(t, testenv.Root(), "", testenv.Program(t, "git"), "archive", "--output", archive, commit)
	finish(t, dir, "", testenv.Program(t, "tar"), "-xf", archive)
	finish(t, dir, "", "go", "build", "-ldflags=-s", "-o", "weighvane.exe", "./cmd/weighvane")
	return filepath.Join(dir, "weighvane.exe")
}

// rollTo replaces the instances as Kubernetes does: each one stops once its successor is ready.
// An empty release is the program under test.
func (p *pair) rollTo(release string) {
	p.release = release
	for i, old := range p.instances {
		p.instances[i] = p.run()
		awaitReady(p.t, p.instances[i])
		time.Sleep(2 * time.Second) // Both versions work side by side, and windows close.
		old.stop()
	}
	awaitShared(p.t, p.instances[:]...)
	p.awaitFreshProgress()
}

// visitWith has an instance of a release own, for a while, a partition that this program has written.
func (p *pair) visitWith(release string) {
	p.release = release
	visitor := p.run()
	p.release = ""
	visitor.await("resumed|state_newer")
	time.Sleep(2 * time.Second)
	_, probe := call(p.t, visitor.url("/readyz"), "")
	p.t.Logf("the release, on this program's state, reports %s", probe)
	assert.NotContains(p.t, probe, "state_damaged")
	visitor.stop()
	p.awaitFreshProgress()
}

// An identity says what an output answers, whatever its numbers.
type identity struct{ Type, Model, Key, ID, Reason string }

// identities counts the outputs of each identity.
func (all outputs) identities() map[identity]int {
	counts := map[identity]int{}
	for _, o := range all {
		counts[identity{o.Type, o.Model, o.Key, o.ID, o.Reason}]++
	}
	return counts
}

type modelTotals struct {
	Name                     string
	Events, Learned, Expired int
}

// totals returns what the stored state has counted.
func (d *deployment) totals() []modelTotals {
	var shown struct{ Models []modelTotals }
	require.NoError(d.t, json.Unmarshal([]byte(d.command("", "state", "show", "--json")), &shown))
	require.NotEmpty(d.t, shown.Models)
	for _, model := range shown.Models {
		require.Positive(d.t, model.Learned, model.Name)
	}
	return shown.Models
}
