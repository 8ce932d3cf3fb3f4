package runner

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/stream"
)

func TestTurnsAreFewAndWaitUntilMemoryIsGivenBack(t *testing.T) {
	l := &ledger{budget: memory.New(256 << 20), partitions: 3}
	a, b, c := l.newAccount(), l.newAccount(), l.newAccount()
	assert.Len(t, a.askTurn(), 1)
	assert.Len(t, b.askTurn(), 1)
	assert.Empty(t, c.askTurn(), "two work at once in 256 MiB")

	a.setState(200 << 20)
	a.endTurn()
	assert.Empty(t, c.askTurn(), "the state is over its share")
	assert.EqualValues(t, 32<<20, b.stateShare(false), "a third of 96 MiB")
	a.addOutputs(20 << 20)
	a.setState(10 << 20)
	assert.Empty(t, c.askTurn(), "the outputs are over theirs")
	assert.EqualValues(t, 86<<20, b.stateShare(false), "what the others leave")
	assert.True(t, a.standing().blocks)

	a.close()
	assert.Len(t, c.askTurn(), 1)
}

func TestAStuckPartitionGivesUpTheMemoryThatAnotherNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1)
		r := w.instance(simModels(false))
		r.config.Memory = memory.New(1)
		stop := start(t, r)
		w.setDown(fmt.Sprint("commit ", home))
		for i := range 20 {
			w.send(`"model":"series","value":%d`, i)
		}
		time.Sleep(5 * time.Second)
		key := []byte("a")
		for stream.Murmur2.Partition(key, simPartitions) == home {
			key[0]++
		}
		w.produce(stream.Record{Key: key, Value: fmt.Appendf(nil, `{"model":"series","key":%q,"value":1}`, key)})
		time.Sleep(yieldAfter + 5*time.Second)
		assert.EqualValues(t, 1, r.Status().Partitions[1-home].Committed)

		w.setDown()
		time.Sleep(30 * time.Second)
		assert.EqualValues(t, 20, r.Status().Partitions[home].Summary.Models["series"].Events)
		assert.NoError(t, stop())
	})
}
