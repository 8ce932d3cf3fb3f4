package repair

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/stream"
)

// answers finds what the service published for a record, where relearning depends on it.
type answers struct{ *shelf }

// answerName sorts by offset, which keeps writes to the file close together.
func answerName(partition int, offset int64) string {
	return fmt.Sprintf("%x:%016x", partition, offset)
}

// collectAnswers copies bandits' decisions and automatic ids from the predictions topic to work.
func (d *Deployment) collectAnswers(ctx context.Context, work *scratch, wanted func(model string) bool) (answers, error) {
	s, err := openShelf(ctx, work, -1)
	if err != nil {
		return answers{}, err
	}
	topic := d.Outputs[pipeline.Predictions]
	count, err := d.Kafka.Partitions(ctx, topic)
	if err != nil && !errors.Is(err, stream.ErrUnknownTopic) {
		return answers{}, err
	}
	for partition := range count {
		first, end, err := d.Kafka.Offsets(ctx, topic, partition)
		if err != nil {
			return answers{}, err
		}
		err = d.Read(ctx, topic, partition, first, end, func(records []stream.Record) error {
			for i := range records {
				if name, value := d.answerEntry(&records[i], wanted); value != nil {
					if err := s.put(name, value); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return answers{}, err
		}
	}
	return answers{s}, s.flush()
}

// answerEntry gives a nil value for a record that is not needed, or not one of our predictions.
func (d *Deployment) answerEntry(record *stream.Record, wanted func(model string) bool) (name string, value []byte) {
	partition, offset := -1, int64(-1)
	for _, header := range record.Headers {
		switch n, err := strconv.ParseInt(string(header.Value), 10, 64); {
		case err != nil:
		case header.Key == runner.SourcePartitionHeader:
			partition = int(n)
		case header.Key == runner.SourceOffsetHeader:
			offset = n
		}
	}
	var prediction struct {
		engine.Published
		Type    string `json:"type"`
		Horizon int    `json:"horizon"`
		// Only a bandit's weights are needed, and those of quantiles are not plain numbers.
		Weights json.RawMessage `json:"weights"`
	}
	if partition < 0 || offset < 0 || json.Unmarshal(record.Value, &prediction) != nil || prediction.Type != "prediction" {
		return "", nil
	}
	switch {
	case !wanted(prediction.Model):
	case d.Models[prediction.Model].Kind.Traits().Feedback == model.BanditFeedback:
		value = bytes.Clone(record.Value)
	case prediction.Horizon > 1 && !d.Models[prediction.Model].Kind.Traits().TakesAdvice:
		// A series names a later value here. Its record's own id is that of horizon 1.
	case prediction.Automatic():
		value, _ = json.Marshal(prediction.Published) // decoded text and numbers cannot fail
	}
	return answerName(partition, offset), value
}

// to returns what was published for each record of a partition, by offset.
func (a answers) to(partition int, records []stream.Record) (map[int64]*engine.Published, error) {
	names := make([]string, len(records))
	for i := range records {
		names[i] = answerName(partition, records[i].Offset)
	}
	values, err := a.Load(names)
	found := map[int64]*engine.Published{}
	for i, value := range values {
		if published := new(engine.Published); value != nil && json.Unmarshal(value, published) == nil {
			found[records[i].Offset] = published
		}
	}
	return found, err
}
