//go:build unix

package pipeline_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/stream"
)

// Six categories of six values each and four quantities make 40 columns.
const (
	contextArms, contextUsers = 10, 50_000
	categories, quantities    = 6, 4
	categoryValues            = 6
)

// visitor has the same features as JSON members and as Vowpal Wabbit's text. Only one arm rewards them.
type visitor struct {
	members, text string
	best          int
}

func newVisitor(random *rand.Rand) visitor {
	var members, words []string
	best := 0
	for f := range categories {
		value := random.IntN(categoryValues)
		members = append(members, fmt.Sprintf(`"f%d":"v%d"`, f, value))
		words = append(words, fmt.Sprintf("f%d=v%d", f, value))
		if f < 2 {
			best += value
		}
	}
	for f := categories; f < categories+quantities; f++ {
		value := random.NormFloat64()
		members = append(members, fmt.Sprintf(`"f%d":%.3f`, f, value))
		words = append(words, fmt.Sprintf("f%d:%.3f", f, value))
	}
	return visitor{strings.Join(members, ","), strings.Join(words, " "), best % contextArms}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// decideAndReward returns the users queuedOutput in a second of CPU time, from JSON in to JSON out.
func decideAndReward(b *testing.B, visitors []visitor) float64 {
	settings := model.Settings{Kind: model.Bandit, Learn: "on_reward", DefaultReward: model.SkipUnrewarded}
	for arm := range contextArms {
		settings.Arms = append(settings.Arms, strconv.Itoa(arm))
	}
	for f := range categories + quantities {
		settings.Context = append(settings.Context, fmt.Sprint("f", f))
	}
	p, err := pipeline.Open(model.Models{"m": settings}, engine.Options{})
	require.NoError(b, err)

	var arm byte
	noteChoice := func(output *pipeline.Output) {
		_, choice, _ := bytes.Cut(output.Value, []byte(`"choice":"`))
		arm = choice[0] - '0'
	}
	records := make([]stream.Record, 1)
	send := func(format string, args ...any) {
		records[0].Value = fmt.Appendf(records[0].Value[:0], format, args...)
		if err := p.Process(records, noteChoice); err != nil {
			b.Fatal(err)
		}
	}
	start := cpuTime(b)
	for id, v := range visitors {
		send(`{"type":"predict","id":%d,"features":{%s}}`, id, v.members)
		send(`{"id":%d,"value":%t}`, id, int(arm) == v.best)
	}
	took := cpuTime(b) - start
	require.EqualValues(b, len(visitors), p.Engine.Summary().Models["m"].Learned)
	return float64(len(visitors)) / took.Seconds()
}

// BenchmarkContext gives the speed in docs/context.md, beside Vowpal Wabbit's on the same users.
func BenchmarkContext(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	visitors := make([]visitor, contextUsers)
	var lines bytes.Buffer
	for i := range visitors {
		visitors[i] = newVisitor(random)
		fmt.Fprintf(&lines, "%s\t%d\n", visitors[i].text, visitors[i].best)
	}
	var ours, theirs float64
	for b.Loop() {
		ours += decideAndReward(b, visitors)
		peer := testenv.Python(b, "testdata/vowpal.py", strconv.Itoa(contextArms))
		peer.Stdin = bytes.NewReader(lines.Bytes())
		speed, err := strconv.ParseFloat(strings.TrimSpace(testenv.Output(b, peer)), 64)
		require.NoError(b, err)
		theirs += speed
	}
	b.ReportMetric(ours/float64(b.N), "users/s")
	b.ReportMetric(ours/theirs, "times_vw")
}
