package check_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/tools/check"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/stream"
)

// site is a deployment with four partitions, in which nothing is wrong yet.
type site struct {
	*testing.T
	service.Options
	kafka *testenv.Kafka
	redis *testenv.Redis
}

func newSite(t *testing.T, options ...kfake.Opt) *site {
	topics := config.Default().Kafka.Topics
	options = append(options, kfake.NumBrokers(3), kfake.BrokerConfigs(map[string]string{"min.insync.replicas": "2"}),
		kfake.SeedTopics(4, topics.Events, topics.Predictions, topics.Scores, topics.Rejected))
	s := &site{t, embedded(t), testenv.StartFakeKafka(t, options...), testenv.StartRedis(t, "appendonly yes")}
	s.Settings.Kafka.Brokers, s.Settings.Redis.URL = s.kafka.Brokers, s.redis.URL()
	return s
}

func embedded(t *testing.T) service.Options {
	return service.Options{Settings: config.Default(), DataDir: filepath.Join(t.TempDir(), "data")}
}

// produce writes forty keys, each to the partition that place names.
func (s *site) produce(value string, place func(key []byte) int) {
	var records []*kgo.Record
	for i := range 40 {
		key := fmt.Append(nil, "shop", i)
		records = append(records, &kgo.Record{Topic: s.Settings.Kafka.Topics.Events, Partition: int32(place(key)), Key: key, Value: []byte(value)})
	}
	require.NoError(s, s.kafka.Client(s).ProduceSync(s.Context(), records...).FirstErr())
}

func by(partitioner stream.Partitioner, partitions int) func([]byte) int {
	return func(key []byte) int { return partitioner.Partition(key, partitions) }
}

func (s *site) configure(topic, name, value string) {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Value: &value}},
	}}
	response, err := request.RequestWith(s.Context(), s.kafka.Client(s))
	require.NoError(s, err)
	require.NoError(s, kerr.ErrorForCode(response.Resources[0].ErrorCode))
}

func (s *site) refuse(request kmsg.Key, err *kerr.Error) {
	s.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{request}, Err: err, Count: -1})
}

// store gives each partition a checkpoint at the end of the log.
func (s *site) store() {
	connection, err := service.Connect(s.Context(), s.Options)
	require.NoError(s, err)
	defer connection.Close()
	_, err = repair.For(s.Settings, connection.Client, connection.Store).ResetAll(s.Context(), repair.Latest)
	require.NoError(s, err)
}

func problems(report *check.Report) []check.Finding {
	return slices.DeleteFunc(slices.Clone(report.Findings), func(f check.Finding) bool { return f.Status == check.OK || f.Status == check.Skipped })
}

func TestAHealthySitePassesAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	assert.Empty(t, problems(check.Run(t.Context(), s.Options)))
	s.produce("1", by(stream.Murmur2, 4))
	report := check.Run(t.Context(), s.Options)
	assert.NoError(t, report.Err())
	assert.Nil(t, s.kafka.Fake.GroupInfo(s.Settings.Kafka.Group))
	assert.Contains(t, report.String(), "all 40 sampled keys are where murmur2 puts them")
	assert.Contains(t, report.String(), "records still to apply: 40")
	assert.Empty(t, s.redis.Client.Keys(t.Context(), "*").Val())
	assert.NoDirExists(t, s.DataDir)
}

func TestAListedBrokerThatIsDownIsNotTakenForAnotherCluster(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	down := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	s.Settings.Kafka.Brokers = append([]string{down}, s.kafka.Brokers...)
	assert.Empty(t, problems(check.Run(t.Context(), s.Options)))
}

func TestEachProblemIsFoundWithItsRemedy(t *testing.T) {
	t.Parallel()
	const events, scores = "weighvane.events", "weighvane.scores"
	for want, stage := range map[string]func(*site){
		"failure partitioner: by crc32 | kafka.partitioner: crc32": func(s *site) { s.produce("1", by(stream.CRC32, 4)) },
		"failure partitioner: no other partitioner | the same partitioner": func(s *site) {
			s.produce("1", by(stream.CRC32, 4))
			s.produce("1", by(stream.FNV1a, 4))
		},
		"warning partitioner: numbered 3 | has grown": func(s *site) { s.produce("1", by(stream.Murmur2, 3)) },
		"failure events: 40 of the last 40 | fields":  func(s *site) { s.produce(`{"price":1}`, by(stream.Murmur2, 4)) },
		"warning events: had fewer partitions | has grown": func(s *site) {
			// Every one of these keys has moved since the topic had three partitions.
			var records []*kgo.Record
			for i := range 40 {
				key := fmt.Append(nil, "shop", i)
				if was := stream.Murmur2.Partition(key, 3); was != stream.Murmur2.Partition(key, 4) {
					records = append(records, &kgo.Record{Topic: events, Partition: int32(was), Key: key, Value: []byte("1")})
				}
			}
			require.NoError(s, s.kafka.Client(s).ProduceSync(s.Context(), records...).FirstErr())
			s.store()
		},
		"failure events: 1 of the last 1 events would be rejected as wrong_partition | producer": func(s *site) {
			record := &kgo.Record{Topic: events, Partition: 0, Value: []byte(`{"key":"foobar","value":1}`)}
			require.NoError(s, s.kafka.Client(s).ProduceSync(s.Context(), record).FirstErr())
		},
		"warning events: invalid_json | tail": func(s *site) {
			s.produce("1", by(stream.Murmur2, 4))
			s.produce("{", by(stream.Murmur2, 4))
		},
		"failure topics: is compacted | cleanup.policy=delete":           func(s *site) { s.configure(events, "cleanup.policy", "compact") },
		"warning topics: for 1h | retention.ms":                          func(s *site) { s.configure(events, "retention.ms", "3600000") },
		"warning topics: 5000 bytes | max.message.bytes":                 func(s *site) { s.configure(scores, "max.message.bytes", "5000") },
		"warning topics: will try to create | kafka.topics":              func(s *site) { s.Settings.Kafka.Topics.Scores = "typo" },
		"warning topics: only one broker has | min.insync.replicas=2":    func(s *site) { s.configure(scores, "min.insync.replicas", "1") },
		"warning topics: may elect | unclean":                            func(s *site) { s.configure(events, "unclean.leader.election.enable", "true") },
		"warning topics: only 1000000 bytes | retention.bytes":           func(s *site) { s.configure(events, "retention.bytes", "1000000") },
		"warning state: no instance is reading | weighvane run":          func(s *site) { s.produce("1", by(stream.Murmur2, 4)) },
		"failure kafka: of 50ms | kafka.session_timeout":                 func(s *site) { s.Settings.Kafka.SessionTimeout = 50e6 },
		"failure kafka: GROUP_AUTHORIZATION_FAILED | Read on the group":  func(s *site) { s.refuse(kmsg.JoinGroup, kerr.GroupAuthorizationFailed) },
		"failure events: TOPIC_AUTHORIZATION_FAILED | Read on the topic": func(s *site) { s.refuse(kmsg.Fetch, kerr.TopicAuthorizationFailed) },
		"failure topics: typo does not exist | Create on the topic": func(s *site) {
			s.Settings.Kafka.Topics.Scores = "typo"
			s.refuse(kmsg.CreateTopics, kerr.TopicAuthorizationFailed)
		},
		"failure kafka: nobody reads partitions [0 1 2 3] | no other program": func(s *site) {
			s.kafka.Client(s, kgo.ConsumerGroup("weighvane"), kgo.ConsumeTopics(scores), kgo.Balancers(kgo.RangeBalancer()))
			_, err := s.kafka.Fake.WaitGroupStable(s.Context(), "weighvane", 1)
			require.NoError(s, err)
		},
		"warning events: on partitions [2] of weighvane.events; records that wait for it: 41 | commit sooner": func(s *site) {
			producer := s.kafka.Client(s, kgo.TransactionalID("slow"))
			require.NoError(s, producer.BeginTransaction())
			require.NoError(s, producer.ProduceSync(s.Context(), &kgo.Record{Topic: events, Partition: 2, Value: []byte("1")}).FirstErr())
			s.produce("1", func([]byte) int { return 2 })
		},
		"failure kafka: different clusters | one cluster": func(s *site) {
			other := testenv.StartFakeKafka(s, kfake.SeedTopics(4, events))
			s.Settings.Kafka.Brokers = slices.Concat(s.kafka.Brokers, other.Brokers)
		},
		"failure kafka: do not share the topic | one cluster": func(s *site) {
			s.Settings.Kafka.Brokers = slices.Concat(s.kafka.Brokers, testenv.StartFakeKafka(s).Brokers)
		},
		"failure topics: typo does not exist | create_topics": func(s *site) {
			s.Settings.Kafka.Topics.Scores, s.Settings.Kafka.CreateTopics = "typo", false
		},
		"failure store: allkeys-lru | noeviction":    func(s *site) { s.redis.Client.ConfigSet(s.Context(), "maxmemory-policy", "allkeys-lru") },
		"warning store: appendonly is off | yes":     func(s *site) { s.redis.Client.ConfigSet(s.Context(), "appendonly", "no") },
		"failure store: reach Redis | Redis is up":   func(s *site) { s.redis.Kill() },
		"failure kafka: stream | the brokers are up": func(s *site) { s.kafka.Fake.Close() },
		"failure state: state_lost | state rebuild": func(s *site) {
			s.produce("1", by(stream.Murmur2, 4))
			s.store()
			s.redis.Client.FlushAll(s.Context())
		},
		"failure state: state_damaged stops partitions [2] | state reset --all": func(s *site) {
			s.store()
			s.redis.Client.HSet(s.Context(), "weighvane:{2}:state", "k:default:x", "damaged")
		},
		"warning state: lost `weighvane state reset --model default` on partitions [2] | again": func(s *site) {
			s.store()
			mark := stored.Mark{Topic: events, Partitions: 4, Partitioner: stream.Murmur2, Lost: map[string]admin.Op{"default": admin.Reset}}
			s.redis.Client.HSet(s.Context(), "weighvane:{2}:state", stored.MarkName, mark.Entry().Value)
		},
		"failure state: log_replaced | --keep-learned": func(s *site) {
			s.produce("1", by(stream.Murmur2, 4))
			s.store()
			require.NoError(s, s.kafka.Fake.DeleteTopic(events))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			stage(s)
			report := check.Run(t.Context(), s.Options)
			heading, rest, _ := strings.Cut(want, ": ")
			detail, remedy, _ := strings.Cut(rest, " | ")
			assert.True(t, slices.ContainsFunc(report.Findings, func(f check.Finding) bool {
				return string(f.Status)+" "+f.Check == heading && strings.Contains(f.Detail, detail) && strings.Contains(f.Remedy, remedy)
			}), report)
			assert.Equal(t, strings.HasPrefix(want, "warning"), report.Err() == nil, report)
		})
	}
}

func TestLoginsAndPermissionsAreCheckedWithoutShowingSecrets(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	allow := func(resource kmsg.ACLResourceType, operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: "*", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	s := newSite(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "reader", secret,
		allow(kmsg.ACLResourceTypeTopic, kmsg.ACLOperationRead), allow(kmsg.ACLResourceTypeGroup, kmsg.ACLOperationRead)),
		kfake.User("PLAIN", "writer", secret, allow(kmsg.ACLResourceTypeTopic, kmsg.ACLOperationWrite)))
	s.Settings.Redis.URL = "redis://nobody:" + secret + "@" + s.redis.Addr
	for user, remedy := range map[string]string{
		"reader": "Write on the topic weighvane.events: ticks", "writer": "Read on the topic weighvane.predictions", "stranger": "kafka.sasl",
	} {
		s.Settings.Kafka.SASL = config.SASL{Mechanism: "PLAIN", Username: user, Password: secret}
		text, err := json.Marshal(check.Run(t.Context(), s.Options))
		require.NoError(t, err)
		assert.Contains(t, string(text), `"ok":false`)
		assert.Contains(t, string(text), remedy)
		assert.Contains(t, string(text), "Correct the username and password")
		assert.NotContains(t, string(text), secret)
	}
}

func TestTheEmbeddedDefaultPassesRunningOrNot(t *testing.T) {
	t.Parallel()
	options := embedded(t)
	assert.Empty(t, problems(check.Run(t.Context(), options)))
	assert.NoDirExists(t, options.DataDir)

	options.Settings.HTTP.Listen, options.Logger = "127.0.0.1:0", slog.New(slog.DiscardHandler)
	running, err := service.Open(options, "", "test")
	require.NoError(t, err)
	report := check.Run(t.Context(), options)
	running.Close()
	assert.Empty(t, problems(report))
	assert.Contains(t, report.String(), "in use by a running weighvane")

	report = check.Run(t.Context(), options)
	assert.Empty(t, problems(report))
	assert.Contains(t, report.String(), "fits the settings and the log")

	require.NoError(t, os.WriteFile(filepath.Join(options.DataDir, "state.db"), []byte(strings.Repeat("damaged", 5000)), 0o600))
	assert.Contains(t, check.Run(t.Context(), options).String(), "state rebuild")
}
