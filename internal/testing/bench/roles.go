package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weighvane/weighvane/stream"
)

// playRole is the body of a child process: `broker ADDR`, or a copy loop with `BROKER FROM TO`.
func playRole(ctx context.Context, args []string) error {
	if args[0] == "broker" && len(args) == 2 {
		return serveBroker(ctx, args[1])
	}
	loop := map[string]func(ctx context.Context, broker, from, to string) error{
		kafkaGoCopy: copyWithKafkaGo, streamCopy: copyWithStream,
	}[args[0]]
	if loop == nil || len(args) != 4 {
		return fmt.Errorf("unexpected arguments %q", args)
	}
	// The loops keep next to nothing, so by default the collector would run every few batches.
	debug.SetGCPercent(1600)
	return loop(context.Background(), args[1], args[2], args[3])
}

func serveBroker(ctx context.Context, addr string) error {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(100*time.Millisecond),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, addr) }))
	if err != nil {
		return err
	}
	<-ctx.Done()
	cluster.Close()
	return nil
}

// The copy loops read ahead in one goroutine and write in another, with full acknowledgement,
// until they are killed.
const (
	kafkaGoCopy = "kafka-go-copy"
	streamCopy  = "stream-copy"
)

func overlap[Batch any](read func() (Batch, error), write func(Batch) error) error {
	batches := make(chan Batch, 2)
	var readErr error
	go func() {
		defer close(batches)
		for {
			var batch Batch
			batch, readErr = read()
			if readErr != nil {
				return
			}
			batches <- batch
		}
	}()
	for batch := range batches {
		if err := write(batch); err != nil {
			return err
		}
	}
	return readErr
}

// copyWithKafkaGo uses Conn, which is faster than Reader with Writer and than Client.
func copyWithKafkaGo(ctx context.Context, broker, from, to string) error {
	in, err := kafka.DialLeader(ctx, "tcp", broker, from, 0)
	if err != nil {
		return err
	}
	out, err := kafka.DialLeader(ctx, "tcp", broker, to, 0)
	if err != nil {
		return err
	}
	if err := out.SetRequiredAcks(int(kafka.RequireAll)); err != nil {
		return err
	}
	size := 0
	return overlap(func() ([]kafka.Message, error) {
		batch := in.ReadBatchWith(kafka.ReadBatchConfig{MinBytes: 1, MaxBytes: 900_000, MaxWait: time.Second})
		messages := make([]kafka.Message, 0, size)
		for {
			m, err := batch.ReadMessage()
			if err != nil {
				size = len(messages)
				err = batch.Close()
				switch {
				case errors.Is(err, kafka.RequestTimedOut):
					return messages, nil
				case errors.Is(err, io.ErrNoProgress):
					in, err = redial(ctx, in, broker, from)
				}
				return messages, err
			}
			messages = append(messages, kafka.Message{Key: m.Key, Value: m.Value, Time: m.Time})
		}
	}, func(messages []kafka.Message) error {
		_, err := out.WriteMessages(messages...)
		return err
	})
}

// redial replaces a connection that has lost its place among the replies, as kafka-go's Reader does.
// That happens when Apache Kafka sends records with a high watermark from before they were written.
func redial(ctx context.Context, old *kafka.Conn, broker, topic string) (*kafka.Conn, error) {
	offset, _ := old.Offset()
	_ = old.Close()
	conn, err := kafka.DialLeader(ctx, "tcp", broker, topic, 0)
	if err != nil {
		return nil, err
	}
	_, err = conn.Seek(offset, kafka.SeekAbsolute|kafka.SeekDontCheck)
	return conn, err
}

// copyWithStream shows what the broker allows when the client costs next to nothing.
func copyWithStream(ctx context.Context, broker, from, to string) error {
	client, err := stream.New(stream.Config{Brokers: []string{broker}})
	if err != nil {
		return err
	}
	var offset int64
	return overlap(func() (stream.Batch, error) {
		batch, err := client.Fetch(ctx, from, 0, offset, time.Second)
		offset = batch.Next
		return batch, err
	}, func(batch stream.Batch) error {
		defer batch.Release()
		return client.Publish(ctx, to, 0, batch.Records)
	})
}
