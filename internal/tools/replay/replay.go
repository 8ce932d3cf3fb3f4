// Package replay runs events from a file through the service's own pipeline.
package replay

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

// Run writes every output as a line, flushing whenever the input pauses. The first line of the
// input decides whether it holds plain events or records that WriteRecord wrote.
func Run(models engine.Models, input io.Reader, output io.Writer) error {
	r := replayer{models: models, partitions: map[int]*partition{}, output: bufio.NewWriterSize(output, 64<<10)}
	lines := NewLines(input)
	batch := lines.Next(nil)
	apply := r.applyEvents
	if len(batch) > 0 && IsRecord(batch[0].Text) {
		apply = r.applyRecords
	}
	for ; len(batch) > 0; batch = lines.Next(batch) {
		if err := cmp.Or(apply(batch), r.output.Flush()); err != nil {
			return err
		}
	}
	return lines.Err()
}

type replayer struct {
	models     engine.Models
	partitions map[int]*partition
	records    []stream.Record
	output     *bufio.Writer
}

type partition struct {
	*pipeline.Pipeline
	// layout is that of the record being applied. With no partitions, any key belongs.
	layout Layout
	next   int64
}

func (r *replayer) partition(number int) (*partition, error) {
	if p := r.partitions[number]; p != nil {
		return p, nil
	}
	p := &partition{}
	var err error
	p.Pipeline, err = pipeline.Open(r.models, engine.Options{Partition: number, Place: func(key []byte) int {
		if p.layout.Partitions <= 1 {
			return 0
		}
		return p.layout.Partitioner.Partition(key, p.layout.Partitions)
	}})
	r.partitions[number] = p
	return p, err
}

func (r *replayer) applyEvents(lines []Line) error {
	p, err := r.partition(0)
	if err != nil {
		return err
	}
	r.records = r.records[:0]
	for _, line := range lines {
		r.records = append(r.records, stream.Record{Offset: p.next, Value: line.Text})
		p.next++
	}
	return p.Process(r.records, r.write)
}

func (r *replayer) applyRecords(lines []Line) error {
	for _, line := range lines {
		record, layout, err := ReadRecord(line.Text)
		if err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
		p, err := r.partition(record.Partition)
		if err != nil {
			return err
		}
		if record.Offset < 0 {
			record.Offset = p.next
		}
		if record.Offset < p.next {
			continue // dumps that overlap were joined, and the service applied this record once
		}
		p.layout, p.next = layout, record.Offset+1
		r.records = append(r.records[:0], record)
		if err := p.Process(r.records, r.write); err != nil {
			return err
		}
	}
	return nil
}

// write leaves errors for Flush to report.
func (r *replayer) write(output *pipeline.Output) {
	_, _ = r.output.Write(output.Value)
	_ = r.output.WriteByte('\n')
}
