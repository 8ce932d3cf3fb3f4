package check

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weighvane/weighvane/stream"
)

// groupTime is longer than contactTime because a new cluster first has to set up a coordinator.
const groupTime = 15 * time.Second

func (c *checker) contactKafka(ctx context.Context) (found []Finding, up bool) {
	settings := &c.settings.Kafka
	contact, cancel := context.WithTimeout(ctx, max(contactTime, time.Duration(settings.ConnectTimeout+settings.RequestTimeout)))
	defer cancel()
	f := findings{check: "kafka"}
	var err error
	c.partitions, err = c.Kafka.Partitions(contact, c.Group.Topic)
	if err != nil && !errors.Is(err, stream.ErrUnknownTopic) {
		f.kafkaFailed(err, "Read and Write on the topic "+c.Group.Topic)
		return f.list, false
	}
	where := strings.Join(settings.Brokers, ", ")
	if settings.Embedded() {
		where = "the embedded broker, which has one node and no replica"
	}
	c.oneCluster(ctx, &f)
	c.group(ctx, &f)
	return f.orOK("reached %s; instances in group %s: %d", where, c.Group.Name, c.members), true
}

// group asks whether run could join, and whether the instances that have joined own every partition.
func (c *checker) group(ctx context.Context, f *findings) {
	ctx, cancel := context.WithTimeout(ctx, groupTime)
	defer cancel()
	err := c.Kafka.CheckJoin(ctx, c.Group)
	if err == nil {
		c.members, err = c.Kafka.GroupMembers(ctx, c.Group.Name)
	}
	var unassigned []int
	if err == nil && c.members > 0 && c.partitions > 0 {
		unassigned, err = c.Kafka.Unassigned(ctx, c.Group.Name, c.Group.Topic)
	}
	const ownGroup = "Give weighvane a kafka.group that no other program uses"
	switch {
	case errors.Is(err, kerr.InvalidSessionTimeout):
		f.add(Failure, "Set kafka.session_timeout between the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms", "%v", err)
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		f.add(Failure, ownGroup, "%v", err)
	case err != nil:
		f.kafkaFailed(err, "Read on the group "+c.Group.Name)
	case len(unassigned) > 0:
		f.add(Failure, ownGroup+". If it has one, restart an instance",
			"nobody reads partitions %v of %s: group %s has given them to none of its members", unassigned, c.Group.Topic, c.Group.Name)
	}
}

// kafkaFailed records a request that failed, and the permission that it needs.
func (f *findings) kafkaFailed(err error, permission string) {
	remedy := "See that the brokers are up, and that kafka.brokers, kafka.tls and kafka.sasl match their listener"
	if errors.Is(err, stream.ErrDenied) {
		remedy = "Correct kafka.sasl or kafka.tls, or grant the user " + permission
	}
	f.add(Failure, remedy, "%v", err)
}
