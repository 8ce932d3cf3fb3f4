//go:build unix

package acceptance

import (
	"encoding/json"
	"path/filepath"
	"regexp"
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

	t.Run("one instance after the other", func(t *testing.T) {
		p := onRelease(t, unchangingSettings)
		p.withoutBandit = true
		p.runThrough(upgradeStep, func() {
			// Each key of the series is first stored by the release, and comes round again afterwards.
			const everyKey = upgradeStep * faultKeys / faultPartitions
			time.Sleep(everyKey)
			defer time.Sleep(everyKey)
			p.release = ""
			for i := range p.instances {
				p.instances[i].stop()
				p.instances[i] = p.run()
				awaitShared(t, p.instances[:]...)
				p.awaitFreshProgress()
			}
		})
		p.requireReplaysAnswers()
	})

	// From here on the release also takes partitions back. It then closes windows by its own clock,
	// which replay cannot follow, so no outcome may come near the end of one.
	t.Run("up, back and up again", func(t *testing.T) {
		p := onRelease(t, unchangingSettings)
		p.withoutBandit, p.prompt = true, true
		outcomes := p.runThrough(upgradeStep, func() {
			for _, next := range []string{"", release, ""} {
				p.rollTo(next)
			}
		})
		p.requireReplaysAnswers()
		assert.Equal(t, outcomes, p.totals()["load"].Learned)
	})

	t.Run("with the default rules and a bandit", func(t *testing.T) {
		p := onRelease(t, faultSettings)
		p.prompt = true
		outcomes := p.runThrough(upgradeStep, func() {
			p.rollTo("")
			p.visitWith(release)
		})
		published, totals := p.published().withoutRepeats(), p.totals()
		for name, model := range totals {
			predictions, scores := published.ofModel(name).ofType("prediction"), published.ofModel(name).ofType("score")
			assert.Equal(t, outcomes, len(predictions), name)
			assert.Equal(t, len(predictions), predictions.rounds(), "%s answered a round in two ways", name)
			assert.Equal(t, len(scores), scores.rounds(), "%s scored a round in two ways", name)
			assert.Equal(t, len(scores), model.Learned, name)
		}
		assert.Equal(t, outcomes, totals["load"].Learned)

		// This is the way back from entries that the release cannot read.
		p.release = release
		p.command("", "state", "rebuild")
		assert.Equal(t, totals["demand"], p.totals()["demand"])
		assert.Equal(t, totals["load"], p.totals()["load"])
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

var detail = regexp.MustCompile(`"detail":"(\\.|[^"\\])*"`)

// requireReplaysAnswers is for instances that have stopped. It leaves out the wording of
// rejections, which a release may improve.
func (p *pair) requireReplaysAnswers() {
	published, replayed := p.published(), p.replayed()
	for _, all := range []outputs{published, replayed} {
		for i := range all {
			all[i].text = detail.ReplaceAllString(all[i].text, "")
		}
	}
	requireSameStreams(p.t, replayed.withoutRepeats(), published.withoutRepeats())
	for name, model := range p.totals() {
		assert.Equal(p.t, len(replayed.ofType("score").ofModel(name)), model.Learned, name)
	}
}

// rounds counts the different rounds that the outputs of one model are about.
func (all outputs) rounds() int {
	seen := map[[2]string]bool{}
	for _, o := range all {
		seen[[2]string{o.Key, o.ID}] = true
	}
	return len(seen)
}

type modelTotals struct{ Events, Learned int }

// totals returns what the stored state has counted, by model.
func (d *deployment) totals() map[string]modelTotals {
	var shown struct{ Models map[string]modelTotals }
	require.NoError(d.t, json.Unmarshal([]byte(d.command("", "state", "show", "--json")), &shown))
	require.NotEmpty(d.t, shown.Models)
	for name, model := range shown.Models {
		require.Positive(d.t, model.Learned, name)
	}
	return shown.Models
}
