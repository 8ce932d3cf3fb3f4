package relearn

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/stream"
)

// answers finds what the service published for a record, where relearning depends on it: bandits'
// decisions, automatic ids, and which requests came before their model did.
type answers struct {
	job *Job

	// busy is held during a pass.
	busy  *semaphore.Weighted
	found *stored.Writer
	// next is how far each partition of the output topics has been read, by a pass that began at readAt.
	next   map[topicPartition]int64
	readAt time.Time
}

type topicPartition struct {
	topic     string
	partition int
}

// answer is what was published for one record.
type answer struct {
	prediction *engine.Published
	// unknownModel is set if the record was rejected for that reason and never answered otherwise.
	unknownModel bool
}

// The kinds of output that are kept for a record. The first that it has is its answer.
const (
	nearestPrediction = iota
	// A series' prediction for a further horizon has the id of a later value, but an ensemble may have no other.
	furtherPrediction
	unknownModelRejection
	answerKinds
)

// answerName sorts by offset, which keeps writes to the file close together.
func answerName(partition int, offset int64, kind int) string {
	return fmt.Sprintf("%x:%016x:%d", partition, offset, kind)
}

// catchUp returns once all that was published before the call has been read.
func (a *answers) catchUp(ctx context.Context) error {
	called := time.Now()
	if err := a.busy.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.busy.Release(1)
	if a.readAt.After(called) {
		return nil
	}
	began := time.Now()
	for _, topic := range slices.Compact([]string{a.job.Predictions, a.job.Rejected}) {
		count, err := a.job.Log.Partitions(ctx, topic)
		if err != nil && !errors.Is(err, stream.ErrUnknownTopic) {
			return err
		}
		for partition := range count {
			if err := a.read(ctx, topicPartition{topic, partition}); err != nil {
				return err
			}
		}
	}
	if err := a.found.Flush(); err != nil {
		return err
	}
	a.readAt = began
	return nil
}

func (a *answers) read(ctx context.Context, from topicPartition) error {
	first, end, err := a.job.Log.Offsets(ctx, from.topic, from.partition)
	if err != nil {
		return err
	}
	err = a.job.reader().Read(ctx, from.topic, from.partition, max(first, a.next[from]), end, func(records []stream.Record) error {
		for i := range records {
			if name, value := a.entry(&records[i]); value != nil {
				if err := a.found.Add(name, value); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil {
		a.next[from] = end
	}
	return err
}

// entry gives a nil value for a record that is not needed, or not one of our outputs.
func (a *answers) entry(record *stream.Record) (name string, value []byte) {
	partition, offset := -1, int64(-1)
	for _, header := range record.Headers {
		switch n, err := strconv.ParseInt(string(header.Value), 10, 64); {
		case err != nil:
		case header.Key == pipeline.SourcePartitionHeader:
			partition = int(n)
		case header.Key == pipeline.SourceOffsetHeader:
			offset = n
		}
	}
	var output struct {
		engine.Published
		Type    string       `json:"type"`
		Horizon int          `json:"horizon"`
		Reason  input.Reason `json:"reason"`
		// Only a bandit's weights are needed, and those of quantiles are not plain numbers.
		Weights json.RawMessage `json:"weights"`
	}
	if partition < 0 || offset < 0 || json.Unmarshal(record.Value, &output) != nil {
		return "", nil
	}
	switch {
	case output.Type == "rejected" && output.Reason == input.UnknownModel:
		return answerName(partition, offset, unknownModelRejection), []byte(output.Reason)
	case output.Type != "prediction" || !a.job.request.Repair.Covers(output.Model):
	case output.Choice != "":
		value = bytes.Clone(record.Value)
	case output.Automatic():
		value, _ = json.Marshal(output.Published) // decoded text and numbers cannot fail
	}
	if output.Horizon > 1 {
		return answerName(partition, offset, furtherPrediction), value
	}
	return answerName(partition, offset, nearestPrediction), value
}

// to returns what was published for each record of a partition, by offset.
func (a *answers) to(partition int, records []stream.Record) (map[int64]answer, error) {
	names := make([]string, 0, answerKinds*len(records))
	for i := range records {
		for kind := range answerKinds {
			names = append(names, answerName(partition, records[i].Offset, kind))
		}
	}
	values, err := a.found.Load(names)
	if err != nil {
		return nil, err
	}
	found := map[int64]answer{}
	for i := range records {
		kept := values[answerKinds*i:][:answerKinds]
		kind := slices.IndexFunc(kept, func(value []byte) bool { return value != nil })
		switch prediction := new(engine.Published); {
		case kind == unknownModelRejection:
			found[records[i].Offset] = answer{unknownModel: true}
		case kind >= 0 && json.Unmarshal(kept[kind], prediction) == nil:
			found[records[i].Offset] = answer{prediction: prediction}
		}
	}
	return found, nil
}
