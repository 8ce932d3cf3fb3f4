package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/stream"
)

func TestReplicasAreJudgedByTheWorstPartition(t *testing.T) {
	sound := stream.PartitionInfo{HasLeader: true, Replicas: 3, InSync: 2}
	for want, partition := range map[string]stream.PartitionInfo{
		"failure: partitions [1] of t have no leader":      {Replicas: 3, InSync: 1},
		"failure: partitions [1] of t have fewer replicas": {HasLeader: true, Replicas: 3, InSync: 1},
		"warning: t has one replica":                       {HasLeader: true, Replicas: 1, InSync: 1},
	} {
		var f findings
		replicas(&f, "t", []stream.PartitionInfo{sound, partition}, stream.TopicSettings{MinInSync: 2})
		if assert.Len(t, f.list, 1, want) {
			assert.Contains(t, string(f.list[0].Status)+": "+f.list[0].Detail, want)
		}
	}
}
