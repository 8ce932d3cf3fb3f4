//go:build unix

package acceptance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

var faultCount = flag.Int("faults", 5, "how many faults to stage against real processes")

func TestFaultsChangeNeitherStateNorOutputs(t *testing.T) {
	t.Parallel()
	sentinel := testenv.StartRedisSentinel(t)
	p := startPair(t, testenv.StartKafka(t), fmt.Sprintf("{sentinels: [%s], master_name: %s}", sentinel.Addrs[0], sentinel.MasterName),
		state.RedisConfig{Sentinels: sentinel.Addrs, MasterName: sentinel.MasterName})
	// Redis comes back from a snapshot that lacks the latest commits.
	restartRedis := func(int) {
		require.NoError(t, sentinel.Master.Client.Save(t.Context()).Err())
		p.awaitProgress()
		sentinel.Master.Restart(t)
	}
	failover := func(int) { sentinel.Failover(t) }

	faults := []func(victim int){p.kill, p.pause, p.rollingRestart, restartRedis, failover}
	dice := rand.New(rand.NewPCG(3, 4))
	p.requireExactThrough(45*time.Millisecond, func() {
		for n := range *faultCount {
			if n%len(faults) == 0 {
				dice.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
			}
			p.awaitProgress()
			time.Sleep(time.Duration(dice.IntN(200)) * time.Millisecond) // or it would always strike just after a checkpoint
			faults[n%len(faults)](dice.IntN(2))
		}
	})
}
