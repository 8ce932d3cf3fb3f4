package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/stream"
)

const (
	// pacedEvents go out one every pace. Each has a key of its own, by which its output is known.
	pacedEvents = 3000
	pace        = time.Millisecond
	// floodCallers each send one request after another, for floodTime.
	floodCallers = 256
	floodTime    = 3 * time.Second
)

// delays is in milliseconds.
type delays struct{ p50, p99 float64 }

func latency(l *lab) error {
	b, err := l.fillAll(workload{usualKeys, usualKeys, usualExperts, 1}, workload{usualKeys, usualKeys, usualExperts, 1})
	if err != nil {
		return err
	}
	copies, err := l.newTopic(1)
	if err != nil {
		return err
	}
	deployed, err := l.deploy(b[1].topic, auto, ample)
	if err != nil {
		return err
	}
	l.startRole(kafkaGoCopy, l.brokerAddr, b[0].topic.name, copies.name)
	api := caller{lab: l, url: l.run(deployed).url + "/v1/predict", keys: b[1].keys}
	api.client.Transport = &http.Transport{MaxIdleConnsPerHost: floodCallers}
	for _, outputs := range []topic{copies, deployed.predictions} {
		if _, err := l.awaitLength(outputs, b[0].events); err != nil {
			return err
		}
	}
	samples, err := alternate(l.repeats, l.relaying(b[0].topic, copies), l.relaying(b[1].topic, deployed.predictions),
		func() (delays, error) { return l.paced("predict", func(int) error { return api.predict() }) })
	if err != nil {
		return err
	}
	var r [3]delays
	for i := range r {
		r[i] = delays{median(samples[i], func(d delays) float64 { return d.p50 }), median(samples[i], func(d delays) float64 { return d.p99 })}
	}
	const both = "p99 %.2f ms, p50 %.2f ms"
	report("Copy loop at 1,000 events/s", goal{}, both, r[0].p99, r[0].p50)
	within := func(work string, d delays, most float64) {
		times := d.p99 / r[0].p99
		report(work, want(fmt.Sprintf("%.0f times its p99", most), times <= most), "%.1f times: "+both, times, d.p99, d.p50)
	}
	within("Event to prediction at 1,000/s", r[1], 2)
	within("`POST /v1/predict` at 1,000/s", r[2], 4)

	rates, err := alternate(l.fewerRepeats(), api.flood)
	if err == nil {
		report(fmt.Sprintf("`POST /v1/predict` from %d callers", floodCallers), goal{}, "%.0f requests/s", median(rates[0], itself))
	}
	return err
}

// paced times each call. Calls start on schedule, whether or not earlier ones have returned.
func (l *lab) paced(label string, call func(n int) error) (delays, error) {
	took := make([]float64, pacedEvents/l.shrink)
	var calls errgroup.Group
	start := time.Now()
	for n := range took {
		time.Sleep(time.Until(start.Add(time.Duration(n) * pace)))
		began := time.Now()
		calls.Go(func() error {
			err := call(n)
			took[n] = 1000 * time.Since(began).Seconds()
			return err
		})
	}
	err := calls.Wait()
	d := delays{quantile(took, 0.5), quantile(took, 0.99)}
	log.Printf("%s: p50 %.2f ms, p99 %.2f ms", label, d.p50, d.p99)
	return d, err
}

// relaying times events from before they are written until their outputs have been read.
func (l *lab) relaying(events, outputs topic) func() (delays, error) {
	return func() (delays, error) {
		offset, err := l.length(outputs)
		if err != nil {
			return delays{}, err
		}
		random, count := rand.New(rand.NewPCG(3, 4)), pacedEvents/l.shrink
		records, answered := make([]stream.Record, count), make([]chan struct{}, count)
		for n := range count {
			records[n], answered[n] = outcome(random, n, usualExperts), make(chan struct{}, 1)
		}
		go l.follow(outputs, offset, func(key int) bool {
			answered[key] <- struct{}{}
			count--
			return count > 0
		})
		return l.paced(events.name, func(n int) error {
			if err := l.kafka.Publish(l.ctx, events.name, 0, records[n:n+1]); err != nil {
				return err
			}
			select {
			case <-answered[n]:
			case <-l.ctx.Done():
			}
			return l.ctx.Err()
		})
	}
}

// follow passes on the key of each output from offset on, while more are wanted and the lab lasts.
func (l *lab) follow(outputs topic, offset int, more func(key int) bool) {
	for next := int64(offset); l.ctx.Err() == nil; {
		batch, err := l.kafka.Fetch(l.ctx, outputs.name, 0, next, time.Second)
		if err != nil {
			l.fail(err)
		}
		for _, record := range batch.Records {
			if key, _ := strconv.Atoi(string(record.Key[len(keyPrefix):])); !more(key) {
				return
			}
		}
		next = batch.Next
		batch.Release()
	}
}

// A caller asks for predictions. Each opens a round with a new id, which costs a read from Redis.
type caller struct {
	*lab
	client http.Client
	url    string
	keys   int
	rounds atomic.Uint64
}

func (c *caller) predict() error {
	round := c.rounds.Add(1)
	random := rand.New(rand.NewPCG(round, 5))
	text := fmt.Appendf(nil, `{"type":"predict","model":"m","key":"%s","id":"r%d",`, keyName(random.IntN(c.keys)), round)
	response, err := c.client.Post(c.url, "application/json", bytes.NewReader(append(appendAdvice(text, random, 500, usualExperts), '}')))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("predict: %s: %s", response.Status, body)
	}
	return err
}

// flood returns the requests answered in a second.
func (c *caller) flood() (float64, error) {
	var callers errgroup.Group
	before, start := c.rounds.Load(), time.Now()
	for range floodCallers {
		callers.Go(func() (err error) {
			for err == nil && time.Since(start) < floodTime/time.Duration(c.shrink) {
				err = c.predict()
			}
			return err
		})
	}
	err := callers.Wait()
	return float64(c.rounds.Load()-before) / time.Since(start).Seconds(), err
}

// resume times from the signal that ends a busy instance until its successor answers a new event.
func resume(l *lab) error {
	b, err := l.fill(workload{million, million, usualExperts, 1})
	if err != nil {
		return err
	}
	deployed, err := l.deploy(b.topic, hedge, ample)
	if err != nil {
		return err
	}
	service, random := l.run(deployed), rand.New(rand.NewPCG(6, 7))
	if _, err := l.awaitLength(deployed.predictions, b.events); err != nil {
		return err
	}
	// answer sends events for stored keys and then for a new one, and waits for the last's prediction.
	newKey := b.keys
	answer := func(stored int) error {
		var records []stream.Record
		for range stored {
			records = append(records, outcome(random, random.IntN(b.keys), usualExperts))
		}
		newKey++
		offset, err := l.length(deployed.predictions)
		if err = cmp.Or(err, l.kafka.Publish(l.ctx, b.topic.name, 0, append(records, outcome(random, newKey, usualExperts)))); err == nil {
			l.follow(deployed.predictions, offset, func(key int) bool { return key != newKey })
		}
		return cmp.Or(err, l.ctx.Err())
	}
	after := func(signal syscall.Signal) func() (float64, error) {
		return func() (float64, error) {
			if err := answer(usualKeys / l.shrink); err != nil {
				return 0, err
			}
			start := time.Now()
			service.stop(signal)
			service = l.run(deployed)
			err := answer(1)
			return time.Since(start).Seconds(), err
		}
	}
	samples, err := alternate(l.fewerRepeats(), after(syscall.SIGTERM), after(syscall.SIGKILL))
	if err == nil {
		report("Resuming with a million keys", goal{}, "%.2f s after SIGTERM, %.1f s after SIGKILL", median(samples[0], itself), median(samples[1], itself))
	}
	return err
}
