// Command consumer prints each prediction once, although after a crash weighvane may publish some again.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
)

type prediction struct {
	Key     string             `json:"key"`
	ID      string             `json:"id"`
	Value   float64            `json:"value"`
	Weights map[string]float64 `json:"weights"`
}

func main() {
	broker := flag.String("broker", "127.0.0.1:9092", "a Kafka broker's address")
	count := flag.Int("count", 0, "stop after so many predictions; 0 waits for Ctrl-C")
	flag.Parse()
	if err := consume(*broker, *count); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func consume(broker string, count int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// No offset is committed, so every run reads from the start.
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: []string{broker}, Topic: "weighvane.predictions", GroupID: "example-consumer",
		MaxWait: 250 * time.Millisecond, ErrorLogger: log.Default(),
	})
	defer reader.Close()

	handled := progress{}
	for printed := 0; count == 0 || printed < count; {
		message, err := reader.FetchMessage(ctx)
		if err != nil {
			return err
		}
		fresh, err := handled.advance(message)
		if err != nil {
			return err
		}
		if !fresh {
			log.Printf("skipped a repeat at offset %d", message.Offset)
			continue
		}
		if err := show(message.Value); err != nil {
			return err
		}
		printed++
	}
	return nil
}

// A route leads from a partition of the events topic to one of the predictions topic.
type route struct {
	source    string
	partition int
}

// A cause is an event's offset, and the predictions seen so far that it caused. There can be several.
type cause struct {
	offset int64
	seen   map[string]bool
}

// progress holds the latest cause on each route. Predictions are first published in the order of their
// events, so one from an earlier event is a repeat, and so is one with the same bytes.
// A consumer with lasting effects would store this in the same transaction as those effects.
type progress map[route]cause

func (p progress) advance(message kafka.Message) (fresh bool, err error) {
	offset, err := strconv.ParseInt(header(message, "source-offset"), 10, 64)
	if err != nil {
		return false, fmt.Errorf("the record at offset %d is not weighvane's: source-offset: %w", message.Offset, err)
	}
	way := route{header(message, "source-partition"), message.Partition}
	last, known := p[way]
	if !known || offset > last.offset {
		last = cause{offset, map[string]bool{}}
		p[way] = last
	}
	if offset < last.offset || last.seen[string(message.Value)] {
		return false, nil
	}
	last.seen[string(message.Value)] = true
	return true, nil
}

func header(message kafka.Message, name string) string {
	for _, h := range message.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}

func show(body []byte) error {
	var p prediction
	if err := json.Unmarshal(body, &p); err != nil {
		return err
	}
	fmt.Printf("%s %s %6.1f ", p.Key, p.ID, p.Value)
	for _, expert := range slices.Sorted(maps.Keys(p.Weights)) {
		fmt.Printf(" %s=%.2f", expert, p.Weights[expert])
	}
	fmt.Println()
	return nil
}
