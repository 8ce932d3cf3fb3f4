package config

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weighvane/weighvane/internal/base/access"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/wire"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

const (
	maxPartitions = 10_000
	leastMemory   = 1 << 20
)

func (s *Settings) check() error {
	return cmp.Or(s.checkKafka(), s.checkTopics(), s.checkRedis(), s.checkHTTP(), s.checkModels(), s.checkMetrics(), s.checkProcess(),
		s.checkDefaultModel(), s.checkRegistry(), s.checkSources())
}

// wrong blames the setting with this dotted name.
func (s *Settings) wrong(name, format string, args ...any) error {
	return s.source.errorAt(strings.Split(name, "."), format, args...)
}

// emptied reports whether a setting is written but empty, as when its environment variable is.
func (s *Settings) emptied(name string, length int) bool {
	return length == 0 && s.source.has(strings.Split(name, ".")...)
}

func (s *Settings) checkKafka() error {
	k := &s.Kafka
	partitioner, err := stream.ParsePartitioner(string(k.Partitioner))
	k.Partitioner = partitioner
	switch {
	case err != nil:
		return s.wrong("kafka.partitioner", "%s", reasonOf(err))
	case s.emptied("kafka.brokers", len(k.Brokers)):
		return s.wrong("kafka.brokers", "is empty: name a broker, or remove the line to use the embedded one")
	case k.Group == "":
		return s.wrong("kafka.group", "is empty")
	case s.emptied("kafka.partitions", k.Partitions) || k.Partitions < 0 || k.Partitions > maxPartitions:
		return s.wrong("kafka.partitions", "must be from 1 to %d", maxPartitions)
	case k.Partitions != 0 && !k.CreateTopics:
		return s.wrong("kafka.partitions", "is for topics that weighvane creates, and contradicts create_topics: false")
	case s.source.has("kafka", "session_timeout") && time.Duration(k.SessionTimeout) < 100*time.Millisecond:
		return s.wrong("kafka.session_timeout", "must be at least 100ms")
	case k.Embedded() && k.TLS.Enabled:
		return s.wrong("kafka.tls", "needs kafka.brokers: the embedded broker has no TLS")
	}
	// The client judges its own settings. It connects only on first use.
	some := []string{"localhost:9092"}
	for _, part := range []struct {
		name   string
		given  bool
		config stream.Config
	}{
		{"kafka.brokers", !k.Embedded(), stream.Config{Brokers: k.Brokers}},
		{"kafka.compression", true, stream.Config{Brokers: some, Compression: k.Compression}},
	} {
		if _, err := stream.New(part.config); err != nil && part.given {
			return s.wrong(part.name, "%s", reasonOf(err))
		}
	}
	return cmp.Or(s.checkTimeout("connect_timeout", k.ConnectTimeout), s.checkTimeout("request_timeout", k.RequestTimeout),
		s.checkLogin(), s.checkTLS("kafka.tls", k.TLS))
}

// checkTimeout keeps one wait for a broker under the 2 minutes after which a partition counts as stalled.
func (s *Settings) checkTimeout(name string, timeout model.Duration) error {
	if d := time.Duration(timeout); s.source.has("kafka", name) && (d < 100*time.Millisecond || d > 90*time.Second) {
		return s.wrong("kafka."+name, "must be from 100ms to 90s")
	}
	return nil
}

// reasonOf returns the cause that an error of stream or state wraps in its package's name.
func reasonOf(err error) error { return cmp.Or(errors.Unwrap(err), err) }

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (s *Settings) checkTopics() error {
	t := s.Kafka.Topics
	for i, topic := range [][2]string{{"events", t.Events}, {"predictions", t.Predictions}, {"scores", t.Scores}, {"rejected", t.Rejected}} {
		switch setting, name := "kafka.topics."+topic[0], topic[1]; {
		case !topicName.MatchString(name):
			return s.wrong(setting, "%q is not a topic's name: use 1 to 249 letters, digits, '.', '_' or '-'", name)
		case i > 0 && name == t.Events:
			return s.wrong(setting, "is the same as kafka.topics.events, so outputs would be read as events")
		}
	}
	return nil
}

func (s *Settings) checkTLS(name string, t TLS) error {
	if (t.CertFile == "") != (t.KeyFile == "") {
		return s.wrong(name, "cert_file and key_file must be set together")
	}
	return nil
}

func (s *Settings) checkRedis() error {
	if !s.source.has("redis") {
		return nil
	}
	if s.Redis.Embedded() {
		return s.wrong("redis", "needs url, sentinels or cluster: give one, or remove the block to keep the state in a file")
	}
	if s.source.has("redis", "tls") && !s.Redis.TLS.Enabled && strings.HasPrefix(s.Redis.URL, "rediss:") {
		return s.wrong("redis.tls", "false contradicts the rediss:// of redis.url")
	}
	for _, list := range []struct {
		name      string
		addresses Addresses
	}{{"redis.sentinels", s.Redis.Sentinels}, {"redis.cluster", s.Redis.Cluster}} {
		if slices.ContainsFunc(list.addresses, func(address string) bool { return !isHostPort(address) }) {
			return s.wrong(list.name, "each address must be of the form host:port")
		}
	}
	store, err := state.OpenRedis(s.Redis.config())
	if err != nil {
		return s.wrong("redis", "%s", reasonOf(err))
	}
	return cmp.Or(store.Close(), s.checkTLS("redis.tls", s.Redis.TLS))
}

func isHostPort(address string) bool {
	_, port, err := net.SplitHostPort(address)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && !strings.Contains(address, "/")
}

func (s *Settings) checkHTTP() error {
	if !isHostPort(s.HTTP.Listen) {
		return s.wrong("http.listen", "%q is not of the form host:port, such as 127.0.0.1:8080", s.HTTP.Listen)
	}
	t := s.HTTP.Tokens
	for _, token := range [][2]string{{"read", t.Read}, {"decide", t.Decide}, {"write", t.Write}, {"control", t.Control}} {
		if name := "http.tokens." + token[0]; s.emptied(name, len(token[1])) {
			return s.wrong(name, "is empty: give a token, or remove the line")
		}
	}
	if s.HTTP.Insecure && t != (access.Tokens{}) {
		return s.wrong("http.insecure", "contradicts http.tokens: keep one")
	}
	if err := s.HTTP.Access().Check(); err != nil {
		return s.wrong("http.listen", "%v", err)
	}
	return nil
}

func (s *Settings) checkModels() error {
	_, err := wire.NewDecoder(s.Models)
	err = cmp.Or(err, s.Models.Check())
	if setting, ok := errors.AsType[*model.SettingError](err); ok {
		return s.source.errorAt(append(path{"models"}, setting.Path...), "%s", setting.Reason)
	}
	return err
}

func (s *Settings) checkMetrics() error {
	if s.emptied("metrics.max_experts", s.Metrics.MaxExperts) || s.Metrics.MaxExperts < 0 {
		return s.wrong("metrics.max_experts", "must be at least 1")
	}
	for _, model := range slices.Sorted(maps.Keys(s.Metrics.Keys)) {
		if _, known := s.Models[model]; !known {
			return s.source.errorAt(path{"metrics", "keys", model}, "is not a model: use %s", strings.Join(s.ModelNames(), ", "))
		}
	}
	return nil
}

func (s *Settings) checkProcess() error {
	switch {
	case s.Memory < leastMemory:
		return s.wrong("memory", "must be at least 1MiB")
	case s.Log.Format != "text" && s.Log.Format != "json":
		return s.wrong("log.format", "%q is not text or json", s.Log.Format)
	}
	return nil
}

// ModelNames returns the models' names in order.
func (s *Settings) ModelNames() []string { return slices.Sorted(maps.Keys(s.Models)) }
