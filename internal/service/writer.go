package service

import (
	"context"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service/intake"
	"github.com/weighvane/weighvane/stream"
)

// Writer is a command's way into the events topic.
type Writer struct {
	*intake.Intake
	// Settings are those that Attach gives.
	Settings *config.Settings

	client  *stream.Client
	dataDir string
}

// OpenWriter attaches to the broker, and creates the events topic if it is missing and that is allowed.
func OpenWriter(ctx context.Context, options Options) (*Writer, error) {
	client, settings, err := Attach(ctx, options)
	if err != nil {
		return nil, err
	}
	w := &Writer{Settings: settings, client: client, dataDir: options.DataDir}
	// A service that runs the embedded broker has made its topics already.
	if !settings.Kafka.Embedded() {
		err = ensureTopic(ctx, client, &settings.Kafka, settings.Kafka.Topics.Events)
	}
	if err == nil {
		w.Intake, err = newIntake(client, settings)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return w, nil
}

// Close releases the connections.
func (w *Writer) Close() {
	w.Intake.Close()
	w.client.Close()
}

func newIntake(client *stream.Client, settings *config.Settings) (*intake.Intake, error) {
	topics := settings.Kafka.Topics
	return intake.New(client, intake.Config{
		Events: topics.Events, Predictions: topics.Predictions, Rejected: topics.Rejected,
		Partitioner: settings.Kafka.Partitioner, Models: settings.Models,
	})
}
