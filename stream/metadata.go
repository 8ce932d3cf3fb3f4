package stream

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weighvane/weighvane/internal/base/clock"
)

const (
	// Brokers learn of a topic one by one, and one that has just started may know of none. So a
	// topic is missing only after missingAnswers answers say so, and one that has been seen only
	// after they have said so for missingFor.
	missingAnswers = 3
	missingFor     = 2 * time.Second
)

var errStaleMetadata = errors.New("the broker has not heard of the topic's new partitions yet")

// A topicID tells a topic from an earlier one of the same name. It is zero before Kafka 2.8.
type topicID [16]byte

// String spells the id as Kafka's tools do.
func (id topicID) String() string {
	if id == (topicID{}) {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// metadata is what brokers have said about the topics in use.
type metadata struct {
	mu     sync.Mutex
	topics map[string]*knownTopic
}

type knownTopic struct {
	id         topicID
	partitions int
	leaders    map[int]*leader
	// distrusted holds the partitions whose leader has failed since a broker last named it.
	distrusted map[int]bool
	// asked is when a broker last described the topic, or a refresh began.
	asked time.Time
}

// findTopic describes a topic that has at least so many partitions, or returns ErrUnknownTopic.
// It does not take one broker's word for that.
func (c *Client) findTopic(ctx context.Context, name string, partitions int) (kmsg.MetadataResponseTopic, error) {
	start, pause := time.Now(), firstPause
	for answers := 1; ; answers++ {
		topic, err := c.describeTopic(ctx, name)
		missing := errors.Is(err, ErrUnknownTopic)
		if err == nil && len(topic.Partitions) < partitions {
			err = fmt.Errorf("%w: the topic has %d partitions", ErrUnknownTopic, len(topic.Partitions))
		}
		if !errors.Is(err, ErrUnknownTopic) {
			return topic, err
		}
		if answers >= missingAnswers && (!c.metadata.knows(name) || time.Since(start) >= missingFor) {
			if missing {
				c.metadata.forget(name)
			}
			return topic, err
		}
		if !clock.Sleep(ctx, pause) {
			return topic, ctx.Err()
		}
		pause = min(2*pause, missingFor/8)
	}
}

// describeTopic asks one broker, never a cache, and does not create the topic.
func (c *Client) describeTopic(ctx context.Context, name string) (kmsg.MetadataResponseTopic, error) {
	response, source, err := askAny[*kmsg.MetadataResponse](ctx, c, func() kmsg.Request {
		return &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}, IncludeTopicAuthorizedOperations: true}
	})
	if err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	addresses := c.brokers.learn(response)
	topic, err := only(response.Topics)
	switch {
	case err != nil:
		return topic, err
	case topic.ErrorCode == kerr.UnknownTopicOrPartition.Code:
		c.brokers.setSuspected(source, true)
		return topic, ErrUnknownTopic
	case topic.ErrorCode != 0:
		return topic, kerr.ErrorForCode(topic.ErrorCode)
	case len(topic.Partitions) == 0:
		return topic, kerr.LeaderNotAvailable
	}
	return topic, c.metadata.learn(name, &topic, addresses)
}

// learn takes in a description, apart from what is older than that known already.
func (m *metadata) learn(name string, topic *kmsg.MetadataResponseTopic, addresses map[int32]string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.topics[name]
	if known == nil || known.id != topic.TopicID {
		known.deposeAll()
		known = &knownTopic{id: topic.TopicID, leaders: map[int]*leader{}, distrusted: map[int]bool{}}
		m.topics[name] = known
	}
	if len(topic.Partitions) < known.partitions && known.id != (topicID{}) { // A topic never shrinks.
		return errStaleMetadata
	}
	known.partitions = len(topic.Partitions)
	known.asked = time.Now()
	for _, partition := range topic.Partitions {
		if address, ok := addresses[partition.Leader]; ok {
			known.elect(int(partition.Partition), address, partition.LeaderEpoch)
		}
	}
	return nil
}

func (m *metadata) knows(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.topics[name] != nil
}

func (m *metadata) forget(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.topics[name].deposeAll()
	delete(m.topics, name)
}
