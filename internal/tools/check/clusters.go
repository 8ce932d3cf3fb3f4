package check

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/weighvane/weighvane/stream"
)

// oneCluster asks whether the listed brokers agree on the events topic. Any of them may be asked
// for its leaders, so with brokers of two clusters, records would go now to one and now to the other.
func (c *checker) oneCluster(ctx context.Context, f *findings) {
	config, err := c.settings.StreamConfig()
	if err != nil || len(config.Brokers) < 2 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, contactTime)
	defer cancel()
	ids := make([]string, len(config.Brokers))
	var asking sync.WaitGroup
	for i, broker := range config.Brokers {
		alone := config
		alone.Brokers = []string{broker}
		asking.Go(func() { ids[i] = topicID(ctx, alone, c.Group.Topic) })
	}
	asking.Wait()
	byID := map[string][]string{}
	for i, id := range ids {
		if id != "" {
			byID[id] = append(byID[id], config.Brokers[i])
		}
	}
	if len(byID) > 1 {
		f.add(Failure, "List the brokers of one cluster in kafka.brokers", "the brokers belong to different clusters, which do not share the topic %s: %v",
			c.Group.Topic, slices.SortedFunc(maps.Values(byID), slices.Compare))
	}
}

// topicID returns "missing" for a topic that does not exist, and "" if the brokers do not say.
func topicID(ctx context.Context, config stream.Config, topic string) string {
	client, err := stream.New(config)
	if err != nil {
		return ""
	}
	defer client.Close()
	described, err := client.DescribeTopic(ctx, topic)
	if errors.Is(err, stream.ErrUnknownTopic) {
		return "missing"
	}
	return described.ID
}
