package main

import (
	"math/rand/v2"
	"strconv"

	"github.com/weighvane/weighvane/stream"
)

// A workload visits each key once, and then keys at random.
type workload struct {
	keys, events int
	// With no experts an event is an outcome alone.
	experts    int
	partitions int
}

// A backlog is a workload that waits in a topic.
type backlog struct {
	workload
	topic topic
}

// recordsPerBatch makes batches of about 100 KB, as a busy producer would.
const recordsPerBatch = 500

func (l *lab) fill(w workload) (backlog, error) {
	w.keys, w.events = w.keys/l.shrink, w.events/l.shrink
	events, err := l.newTopic(w.partitions)
	random := rand.New(rand.NewPCG(1, 2))
	for n := 0; n < w.events && err == nil; {
		batches := make([][]stream.Record, w.partitions)
		for end := min(n+recordsPerBatch*w.partitions, w.events); n < end; n++ {
			key := n
			if n >= w.keys {
				key = random.IntN(w.keys)
			}
			record := outcome(random, key, w.experts)
			partition := stream.Murmur2.Partition(record.Key, w.partitions)
			batches[partition] = append(batches[partition], record)
		}
		for partition := 0; partition < w.partitions && err == nil; partition++ {
			err = l.kafka.Publish(l.ctx, events.name, partition, batches[partition])
		}
	}
	return backlog{w, events}, err
}

const keyPrefix = "store-"

func keyName(key int) []byte { return strconv.AppendInt([]byte(keyPrefix), int64(key), 10) }

// outcome returns a whole round: the advice, if there are experts, and what happened.
func outcome(random *rand.Rand, key, experts int) stream.Record {
	name, value := keyName(key), 500+100*random.NormFloat64()
	text := append(append(append(make([]byte, 0, 64+20*experts), `{"model":"m","key":"`...), name...), `",`...)
	if experts > 0 {
		text = append(appendAdvice(text, random, value, experts), ',')
	}
	return stream.Record{Key: name, Value: append(appendPrice(append(text, `"value":`...), value), '}')}
}

// appendAdvice makes each expert a little worse than the one before.
func appendAdvice(text []byte, random *rand.Rand, truth float64, experts int) []byte {
	text = append(text, `"advice":{`...)
	for i := range experts {
		text = append(strconv.AppendInt(append(text, `"model`...), int64(i), 10), `":`...)
		text = append(appendPrice(text, truth+float64(10+i)*random.NormFloat64()), ',')
	}
	text[len(text)-1] = '}'
	return text
}

func appendPrice(text []byte, x float64) []byte {
	return strconv.AppendFloat(text, float64(int(100*x))/100, 'f', -1, 64)
}
