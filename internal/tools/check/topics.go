package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

const (
	// shortRetention is too little for a partition that stops on a Friday evening.
	shortRetention = 3 * 24 * time.Hour
	// smallRetention is what one partition takes in within minutes at full speed.
	smallRetention = 1 << 30
	// largestOutput is the size that the engine's limits keep every output under.
	largestOutput = 1_000_000
)

func (c *checker) topics(ctx context.Context) (all []Finding) {
	var seen []string
	for _, topic := range append([]string{c.Group.Topic}, c.Outputs[:]...) {
		if !slices.Contains(seen, topic) {
			seen, all = append(seen, topic), append(all, c.topic(ctx, topic)...)
		}
	}
	return all
}

func (c *checker) topic(ctx context.Context, topic string) []Finding {
	f := findings{check: "topics"}
	described, err := c.Kafka.DescribeTopic(ctx, topic)
	switch missing := errors.Is(err, stream.ErrUnknownTopic); {
	case missing && !c.settings.Kafka.CreateTopics:
		f.add(Failure, "Create it, correct kafka.topics, or set kafka.create_topics: true", "%s does not exist", topic)
	case missing && c.settings.Kafka.Embedded():
		f.add(OK, "", "%s will be created", topic)
	case missing:
		c.creation(ctx, &f, topic)
	case err != nil:
		f.kafkaFailed(err, "Write on the topic "+topic)
	default:
		c.permission(ctx, &f, topic)
		if !c.settings.Kafka.Embedded() {
			settings := c.topicSettings(ctx, &f, topic)
			replicas(&f, topic, described.Partitions, settings)
		}
	}
	return f.orOK("%s can be written to; partitions: %d", topic, len(described.Partitions))
}

func (c *checker) creation(ctx context.Context, f *findings, topic string) {
	err := c.Kafka.CheckCreate(ctx, topic, c.settings.Kafka.Partitions)
	switch {
	case errors.Is(err, stream.ErrDenied):
		f.add(Failure, "Create it, correct kafka.topics, or grant the user Create on the topic "+topic, "%s does not exist: %v", topic, err)
	case err != nil:
		f.add(Failure, "Create it, or correct kafka.topics or kafka.partitions", "%s does not exist: %v", topic, err)
	default:
		f.add(Warning, "Check the name in kafka.topics, and check again once the topic exists",
			"%s does not exist, so run will try to create it", topic)
	}
}

func (c *checker) permission(ctx context.Context, f *findings, topic string) {
	permission := "Write on the topic " + topic
	if topic == c.Group.Topic {
		permission += ": ticks, which close windows, go there, as do events sent over HTTP"
	}
	switch err := c.Kafka.CheckWrite(ctx, topic); {
	case errors.Is(err, errors.ErrUnsupported):
		f.add(Skipped, "", "the broker does not say whether %s can be written to", topic)
	case err != nil:
		f.kafkaFailed(err, permission)
	}
	if topic != c.Outputs[pipeline.Predictions] && topic != c.Outputs[pipeline.Rejected] {
		return
	}
	_, end, err := c.Kafka.Offsets(ctx, topic, 0)
	if err == nil {
		_, err = c.Kafka.Fetch(ctx, topic, 0, end, 0)
	}
	if errors.Is(err, stream.ErrDenied) {
		effect := "requests over HTTP will get no answers"
		if topic != c.Outputs[pipeline.Predictions] {
			effect = "a request over HTTP that is rejected will time out, and not learn why"
		}
		f.add(Warning, "Grant the user Read on the topic "+topic, "%s cannot be read, so %s", topic, effect)
	}
}

func (c *checker) topicSettings(ctx context.Context, f *findings, topic string) stream.TopicSettings {
	settings, err := c.Kafka.TopicSettings(ctx, topic)
	if err != nil {
		f.add(Warning, "Grant the user DescribeConfigs on the topic; only this check needs it",
			"compaction, retention, record size and min.insync.replicas were not checked: %v", err)
		return stream.TopicSettings{}
	}
	set := func(setting string) string { return fmt.Sprintf("Set %s on the topic %s", setting, topic) }
	isEvents := topic == c.Group.Topic
	switch {
	case settings.Compacted && isEvents:
		f.add(Failure, set("cleanup.policy=delete"), "%s is compacted, so Kafka may drop all but each key's last event before it is learned", topic)
	case settings.Compacted:
		f.add(Warning, set("cleanup.policy=delete"), "%s is compacted, so Kafka keeps only each key's last output, and refuses one with no key", topic)
	}
	if isEvents && settings.Retention > 0 && settings.Retention < shortRetention {
		f.add(Warning, set("a longer retention.ms"), "%s keeps records for %s: a longer outage loses events, and a rebuild reaches back no further",
			topic, model.Duration(settings.Retention))
	}
	if size := settings.RetentionBytes; isEvents && size > 0 && size < smallRetention {
		f.add(Warning, set("a larger retention.bytes, or -1,"), "%s keeps only %d bytes of each partition: a larger backlog loses events", topic, size)
	}
	if size := settings.MaxMessageBytes; size > 0 && size < largestOutput {
		effect := "a larger output would stop its partition"
		if isEvents {
			effect = "larger events will be refused"
		}
		f.add(Warning, set("max.message.bytes=1048588, Kafka's default,"), "%s takes records of at most %d bytes: %s", topic, size, effect)
	}
	return settings
}
