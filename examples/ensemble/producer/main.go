// Command producer plays the jobs around a load forecast: three models that each send advice, a
// scheduler that asks for the combined prediction, and a meter whose readings come hours late.
// The data is simulated.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"
)

const (
	region     = "north"
	meterDelay = 3 // hours
)

type event struct {
	Type   string             `json:"type"`
	Model  string             `json:"model"`
	Key    string             `json:"key"`
	ID     string             `json:"id"`
	Advice map[string]float64 `json:"advice,omitempty"`
	// A pointer, because a reading of 0 must still be sent.
	Value *float64 `json:"value,omitempty"`
}

// forecasters make their advice by spoiling the truth, each in its own way.
var forecasters = map[string]func(truth float64) float64{
	"careful": func(truth float64) float64 { return truth + 2*rand.NormFloat64() },
	"noisy":   func(truth float64) float64 { return truth + 15*rand.NormFloat64() },
	"biased":  func(truth float64) float64 { return truth + 25 },
}

func load(hour int) float64 { return 100 + 30*math.Sin(2*math.Pi*float64(hour)/24) }

func main() {
	broker := flag.String("broker", "127.0.0.1:9092", "a Kafka broker's address")
	hours := flag.Int("hours", 200, "how many hours to simulate")
	pause := flag.Duration("pause", 100*time.Millisecond, "how long a simulated hour lasts")
	flag.Parse()
	if err := simulate(*broker, *hours, *pause); err != nil {
		log.Fatal(err)
	}
}

func simulate(broker string, hours int, pause time.Duration) error {
	writer := &kafka.Writer{
		Addr:  kafka.TCP(broker),
		Topic: "weighvane.events",
		// Must agree with kafka.partitioner in the settings, whose default this is.
		Balancer:     kafka.Murmur2Balancer{},
		RequiredAcks: kafka.RequireAll,
		BatchTimeout: time.Millisecond,
	}
	defer writer.Close()

	// The id joins the events of one round. A real one would be the time being forecast; here each
	// run needs its own, because a round that is over does not open again.
	run := time.Now().Format("150405.000")
	id := func(hour int) string { return fmt.Sprintf("%s/%03d", run, hour) }

	for hour := range hours + meterDelay {
		if hour < hours {
			if err := forecast(writer, id(hour), load(hour)); err != nil {
				return err
			}
		}
		if past := hour - meterDelay; past >= 0 {
			if err := send(writer, event{Type: "outcome", ID: id(past), Value: new(load(past))}); err != nil {
				return err
			}
		}
		time.Sleep(pause)
	}
	return nil
}

// forecast lets the jobs finish in any order, and then asks for the prediction. An expert whose
// advice had not come by then would sleep for the round.
func forecast(writer *kafka.Writer, id string, truth float64) error {
	var jobs errgroup.Group
	for name, advise := range forecasters {
		jobs.Go(func() error {
			return send(writer, event{Type: "advice", ID: id, Advice: map[string]float64{name: advise(truth)}})
		})
	}
	if err := jobs.Wait(); err != nil {
		return err
	}
	return send(writer, event{Type: "predict", ID: id})
}

// send uses the event's key as the record's, which keeps all of one learner's events in order.
func send(writer *kafka.Writer, e event) error {
	e.Model, e.Key = "load", region
	body, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return writer.WriteMessages(context.Background(), kafka.Message{Key: []byte(e.Key), Value: body})
}
