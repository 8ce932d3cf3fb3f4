package check

import (
	"math"

	"github.com/weighvane/weighvane/stream"
)

// replicas asks whether a topic can be used now, and whether it keeps what it has acknowledged
// when a broker is lost. Settings that could not be read are zero, and raise no finding.
func replicas(f *findings, topic string, partitions []stream.PartitionInfo, settings stream.TopicSettings) {
	var leaderless, short []int
	fewest := math.MaxInt
	for number, p := range partitions {
		fewest = min(fewest, p.Replicas)
		switch {
		case !p.HasLeader:
			leaderless = append(leaderless, number)
		case p.InSync < min(settings.MinInSync, p.Replicas):
			short = append(short, number)
		}
	}
	const startBrokers = "Start the brokers that hold them; work then resumes by itself"
	if len(leaderless) > 0 {
		f.add(Failure, startBrokers, "partitions %v of %s have no leader, so they cannot be read or written", leaderless, topic)
	}
	if len(short) > 0 {
		f.add(Failure, startBrokers, "partitions %v of %s have fewer replicas in sync than min.insync.replicas, so they cannot be written", short, topic)
	}
	switch {
	case fewest == 1:
		f.add(Warning, "In production, give the topic 3 replicas and min.insync.replicas=2",
			"%s has one replica, so a broker's lost disk or power loses acknowledged records", topic)
	case settings.MinInSync == 1:
		f.add(Warning, "Set min.insync.replicas=2 on the topic "+topic+", which should have 3 replicas",
			"%s acknowledges a record that only one broker has, so losing that broker can lose the record", topic)
	}
	if settings.UncleanElection && fewest > 1 {
		f.add(Warning, "Set unclean.leader.election.enable=false on the topic "+topic,
			"%s may elect a leader that lacks acknowledged records", topic)
	}
}
