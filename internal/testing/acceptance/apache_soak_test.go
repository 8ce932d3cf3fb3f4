//go:build unix

package acceptance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/state"
)

var (
	mixedFaults = flag.Int("mixed-faults", 300, "how many faults the soak on Apache Kafka stages")
	mixedSeed   = flag.Uint64("mixed-seed", 1, "the seed of their order and their victims")
)

// mixedStep is the time between events, and so the least pause that can be measured.
const mixedStep = 400 * time.Millisecond

// A fault strikes, and returns once the servers have elected whatever they need to go on.
// Work must resume before mend is called. A planned change has no election, and nothing to mend.
type fault struct {
	name string
	// share is how often it comes in sixty faults. Restarting a broker is slow, so those come least.
	share  int
	strike func() (mend func())
}

// mixedSoak is two instances on three brokers and a Redis Cluster of three masters with replicas.
type mixedSoak struct {
	*pair
	brokers *brokers
	cluster *testenv.RedisCluster
	dice    *rand.Rand
	// struck is when the last fault began, after its victim had been looked up.
	struck time.Time
}

func TestMixedFaultsOnApacheKafka(t *testing.T) {
	slow(t)
	s := &mixedSoak{
		brokers: startBrokers(t),
		cluster: testenv.StartReplicatedRedisCluster(t, "cluster-node-timeout 3000", "cluster-replica-validity-factor 0"),
		dice:    rand.New(rand.NewPCG(*mixedSeed, 0)),
	}
	s.pair = startPair(t, s.brokers.Kafka, "{cluster: ["+strings.Join(s.cluster.Addrs, ", ")+"]}", state.RedisConfig{Cluster: s.cluster.Addrs})
	var deck []fault
	for _, f := range s.faults() {
		deck = append(deck, slices.Repeat([]fault{f}, f.share)...)
	}
	// SIGUSR1 ends the faults early. What has been done by then is still checked.
	staging, stop := signal.NotifyContext(t.Context(), syscall.SIGUSR1)
	defer stop()
	measured := pauses{}
	defer func() { t.Log("seconds:\n" + measured.table(s.faults())) }()
	s.requireExactThrough(mixedStep, func() {
		progress := watchProgress(t, s.store)
		for n := 0; n < *mixedFaults && staging.Err() == nil; n++ {
			if n%len(deck) == 0 {
				s.dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			}
			f := deck[n%len(deck)]
			took := s.stage(f, progress)
			measured[f.name] = append(measured[f.name], took)
			t.Logf("%d, at %s. %s: election %.1f s, pause %.1f s", n+1, s.struck.Format(time.TimeOnly), f.name, took.election, took.work)
		}
	})
}

func (s *mixedSoak) stage(f fault, progress *progress) pause {
	time.Sleep(time.Duration(s.dice.Int64N(int64(mixedStep)))) // or it would always strike just after a checkpoint
	s.struck = time.Now()
	mend := f.strike()
	var election time.Duration
	if mend != nil {
		election = time.Since(s.struck)
		s.awaitFreshProgress()
		mend()
	}
	s.awaitFreshProgress()
	return pause{election: election.Seconds(), work: progress.longestGapSince(s.struck).Seconds()}
}

func (s *mixedSoak) faults() []fault {
	leader := func(t testing.TB) *testenv.KafkaNode {
		return s.brokers.Leader(t, s.events, s.dice.IntN(faultPartitions))
	}
	return []fault{
		{"a leader is killed", 1, s.killBroker(leader)},
		{"the coordinator is killed", 1, s.killBroker(s.brokers.Coordinator)},
		{"the controller is killed", 1, s.killBroker(s.brokers.Controller)},
		{"a leader is restarted", 1, s.stopBroker(leader)},
		{"a leader freezes", 3, s.freezeBroker(leader)},
		{"the coordinator freezes", 2, s.freezeBroker(s.brokers.Coordinator)},
		{"the controller freezes", 2, s.freezeBroker(s.brokers.Controller)},
		{"a partition gets another leader", 11, func() func() {
			topic := s.events + []string{"", ".p", ".s"}[s.dice.IntN(3)]
			return s.moveLeader(topic, s.dice.IntN(faultPartitions))
		}},
		{"the group gets another coordinator", 6, func() func() { return s.moveLeader("__consumer_offsets", 0) }},
		{"an instance is killed", 7, s.killInstance},
		{"an instance freezes", 4, s.freezeInstance},
		{"both instances are restarted in turn", 7, s.restartInstances},
		{"a Redis master is killed", 5, s.killRedis},
		{"a Redis master freezes", 3, s.freezeRedis},
		{"a Redis replica is promoted", 6, s.promoteRedis},
	}
}

type findBroker func(testing.TB) *testenv.KafkaNode

func (s *mixedSoak) killBroker(find findBroker) func() func() {
	return s.onBroker(find, func(n *testenv.KafkaNode, _ testing.TB) { n.Kill() }, (*testenv.KafkaNode).Restart)
}

func (s *mixedSoak) stopBroker(find findBroker) func() func() {
	return s.onBroker(find, (*testenv.KafkaNode).BeginStop, func(n *testenv.KafkaNode, t testing.TB) {
		n.AwaitExit(t)
		n.Restart(t)
	})
}

func (s *mixedSoak) freezeBroker(find findBroker) func() func() {
	return s.onBroker(find, (*testenv.KafkaNode).Freeze, (*testenv.KafkaNode).Wake)
}

// onBroker counts as Kafka's election the time until no partition waits for the victim, as leader or as replica.
func (s *mixedSoak) onBroker(find findBroker, harm, mend func(*testenv.KafkaNode, testing.TB)) func() func() {
	return func() func() {
		node := find(s.t)
		s.struck = time.Now()
		harm(node, s.t)
		s.brokers.AwaitPartitions(s.t, "the broker to be left out", func(p testenv.Partition) bool {
			return p.Leader >= 0 && !slices.Contains(p.ISR, int32(node.ID))
		})
		return func() {
			mend(node, s.t)
			s.brokers.AwaitInSync(s.t)
		}
	}
}

func (s *mixedSoak) moveLeader(topic string, partition int) func() {
	next := int32(s.brokers.Leader(s.t, topic, partition).ID + 1 + s.dice.IntN(2))
	s.struck = time.Now()
	s.brokers.Reassign(s.t, topic, int32(partition), next%3, (next+1)%3, (next+2)%3)
	return nil
}

func (s *mixedSoak) killInstance() func() {
	victim := s.dice.IntN(2)
	s.instances[victim].kill()
	return func() {
		s.instances[victim] = s.run()
		awaitShared(s.t, s.instances[:]...)
	}
}

func (s *mixedSoak) restartInstances() func() {
	s.rollingRestart(0)
	awaitShared(s.t, s.instances[:]...)
	return nil
}

func (s *mixedSoak) freezeInstance() func() {
	victim := s.instances[s.dice.IntN(2)]
	victim.freeze()
	return func() {
		victim.wake()
		awaitShared(s.t, s.instances[:]...)
	}
}

// redisMaster returns a key of some partition's state, and the node that holds it.
func (s *mixedSoak) redisMaster() (key string, master *testenv.Redis) {
	key = fmt.Sprintf("weighvane:{%d}", s.dice.IntN(faultPartitions))
	waitFor(s.t, "a Redis master", func() bool {
		master = s.cluster.Master(s.t, key, s.cluster.Nodes[0])
		return master != nil
	})
	require.Positive(s.t, master.Client.DBSize(s.t.Context()).Val())
	s.struck = time.Now()
	return key, master
}

func (s *mixedSoak) killRedis() func() {
	key, master := s.redisMaster()
	master.Kill()
	s.cluster.AwaitFailover(s.t, key, master)
	return func() {
		master.Restart(s.t)
		s.cluster.AwaitHealthy(s.t)
	}
}

func (s *mixedSoak) freezeRedis() func() {
	key, master := s.redisMaster()
	master.Signal(s.t, syscall.SIGSTOP)
	s.cluster.AwaitFailover(s.t, key, master)
	return func() {
		master.Signal(s.t, syscall.SIGCONT)
		s.cluster.AwaitHealthy(s.t)
	}
}

// promoteRedis does not ask the master, which goes on acknowledging commits that are then lost.
func (s *mixedSoak) promoteRedis() func() {
	key, master := s.redisMaster()
	replica := slices.IndexFunc(s.cluster.Nodes, func(node *testenv.Redis) bool {
		return "127.0.0.1:"+node.Client.InfoMap(s.t.Context(), "replication").Item("Replication", "master_port") == master.Addr
	})
	require.NotEqual(s.t, -1, replica, "the master has no replica")
	require.NoError(s.t, s.cluster.Nodes[replica].Client.Do(s.t.Context(), "cluster", "failover", "takeover").Err())
	s.cluster.AwaitFailover(s.t, key, master)
	return func() { s.cluster.AwaitHealthy(s.t) }
}
