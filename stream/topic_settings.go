package stream

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TopicSettings are the settings of a topic that decide whether it can serve as a log.
// One that the broker does not report is zero.
type TopicSettings struct {
	// Compacted is whether cleanup.policy includes compact, which keeps only each key's last record.
	Compacted bool
	// Retention is retention.ms. It is negative when records never expire.
	Retention time.Duration
	// MaxMessageBytes is max.message.bytes.
	MaxMessageBytes int
	// RetentionBytes is retention.bytes, which limits each partition. It is zero when there is no limit.
	RetentionBytes int64
	// MinInSync is min.insync.replicas: how many replicas must have a record before it is acknowledged.
	MinInSync int
	// UncleanElection is unclean.leader.election.enable, which lets a replica that lacks records lead.
	UncleanElection bool
}

// TopicSettings returns the settings in force for a topic.
func (c *Client) TopicSettings(ctx context.Context, topic string) (TopicSettings, error) {
	var settings TopicSettings
	err := c.retry(ctx, briefly, func() error {
		response, source, err := askAny[*kmsg.DescribeConfigsResponse](ctx, c, func() kmsg.Request {
			return &kmsg.DescribeConfigsRequest{
				Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}},
			}
		})
		if err != nil {
			return err
		}
		resource, err := only(response.Resources)
		if err != nil {
			return err
		}
		if resource.ErrorCode == kerr.UnknownTopicOrPartition.Code { // Unless the topic is missing, this broker is behind.
			c.brokers.setSuspected(source, true)
			_, err := c.findTopic(ctx, topic, 1)
			return cmp.Or[error](err, kerr.UnknownTopicOrPartition)
		}
		for _, config := range resource.Configs {
			if config.Value != nil {
				settings.set(config.Name, *config.Value)
			}
		}
		return brokerError(resource.ErrorCode, resource.ErrorMessage)
	})
	return settings, topicError("read the settings of", topic, err)
}

func (s *TopicSettings) set(name, value string) {
	number, _ := strconv.ParseInt(value, 10, 64) // The broker has validated it.
	switch name {
	case "cleanup.policy":
		s.Compacted = strings.Contains(value, "compact")
	case "retention.ms":
		s.Retention = time.Duration(min(number, forever.Milliseconds())) * time.Millisecond
	case "max.message.bytes":
		s.MaxMessageBytes = int(number)
	case "retention.bytes":
		s.RetentionBytes = max(number, 0)
	case "min.insync.replicas":
		s.MinInSync = int(number)
	case "unclean.leader.election.enable":
		s.UncleanElection = value == "true"
	}
}
