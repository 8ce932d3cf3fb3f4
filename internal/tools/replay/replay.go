// Package replay runs events from a file through the service's own pipeline.
package replay

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/stream"
)

// Options says how to replay. Only Models is needed.
type Options struct {
	Models model.Models
	// Group is the consumer group whose changes of settings are followed, if the log has several's.
	Group string
	// Again shows the whole input to read, apart from the main pass. It is nil for a pipe.
	Again func(read func(io.Reader)) error
	// Warn hears, once each, of the reasons why outputs may not be the service's.
	Warn func(string)
}

// Run is Options.Run with nothing but models.
func Run(models model.Models, input io.Reader, output io.Writer) error {
	return Options{Models: models}.Run(input, output)
}

// Run writes every output as a line, flushing whenever the input pauses. The first line of the
// input decides whether it holds plain events or records that WriteRecord wrote.
func (o Options) Run(input io.Reader, output io.Writer) error {
	r := &replayer{
		Options: o, output: bufio.NewWriterSize(output, 64<<10),
		partitions: map[int]*partition{}, histories: map[groupPartition]*admin.History{}, warned: map[string]bool{},
	}
	lines := NewLines(input)
	batch := lines.Next(nil)
	apply := r.applyEvents
	if len(batch) > 0 && IsRecord(batch[0].Text) {
		apply = r.applyRecords
		var err error
		if batch, err = r.beginRecords(lines, batch); err != nil {
			return err
		}
	}
	for ; len(batch) > 0; batch = lines.Next(batch) {
		if err := cmp.Or(apply(batch), r.output.Flush()); err != nil {
			return err
		}
	}
	return lines.Err()
}

type replayer struct {
	Options
	records []stream.Record
	output  *bufio.Writer

	// plain takes plain events, of which it has had so many.
	plain      *pipeline.Pipeline
	plainCount int64

	partitions map[int]*partition
	histories  map[groupPartition]*admin.History
	// groups holds those that have admin records, in order of their first.
	groups []string
	warned map[string]bool
}

// beginRecords finds the changes of settings, and returns the first batch that it has not applied.
func (r *replayer) beginRecords(lines *Lines, first []Line) ([]Line, error) {
	if r.Again != nil {
		err := r.Again(r.survey)
		r.chooseGroup()
		return first, err
	}
	held, next := r.readAhead(lines, first)
	r.chooseGroup()
	if err := cmp.Or(r.applyRecords(held), r.output.Flush()); err != nil {
		return nil, err
	}
	return <-next, nil
}

func (r *replayer) applyEvents(lines []Line) (err error) {
	if r.plain == nil {
		if r.plain, err = pipeline.Open(r.Models, engine.Options{}); err != nil {
			return err
		}
	}
	r.records = r.records[:0]
	for _, line := range lines {
		r.records = append(r.records, stream.Record{Offset: r.plainCount, Value: line.Text})
		r.plainCount++
	}
	return r.plain.Process(r.records, r.write)
}

func (r *replayer) applyRecords(lines []Line) error {
	for _, line := range lines {
		record, layout, err := ReadRecord(line.Text)
		if err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
		p, err := r.partition(record.Partition, max(record.Offset, 0))
		if err != nil {
			return err
		}
		if record.Offset < 0 {
			record.Offset = p.next
		}
		if record.Offset < p.next {
			continue // dumps that overlap were joined, and the service applied this record once
		}
		p.layout = layout
		if err := p.apply(record); err != nil {
			return err
		}
	}
	return nil
}

func (r *replayer) warn(text string) {
	if r.Warn != nil && !r.warned[text] {
		r.warned[text] = true
		r.Warn(text)
	}
}

// write leaves errors for Flush to report.
func (r *replayer) write(output *pipeline.Output) {
	_, _ = r.output.Write(output.Value)
	_ = r.output.WriteByte('\n')
}
