package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync/atomic"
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
	api := caller{lab: l, service: l.run(deployed), keys: b[1].keys}
	api.client.Transport = &http.Transport{MaxIdleConnsPerHost: floodCallers}
	for _, outputs := range []topic{copies, deployed.predictions} {
		if _, err := l.awaitLength(outputs, b[0].events); err != nil {
			return err
		}
	}
	runs := []func() (delays, error){l.relaying(b[0].topic, copies), l.relaying(b[1].topic, deployed.predictions), api.pacedRun}
	samples, err := alternate(l.repeats, runs...)
	if err != nil {
		return err
	}
	var r [3]delays
	for i := range r {
		r[i] = delays{median(samples[i], func(d delays) float64 { return d.p50 }), median(samples[i], func(d delays) float64 { return d.p99 })}
	}
	const both = "p99 %.2f ms, p50 %.2f ms"
	report("Copy loop at 1,000 events/s, on "+l.broker.name, goal{}, both, r[0].p99, r[0].p50)
	within := func(work string, d delays, most float64) {
		times := d.p99 / r[0].p99
		report(work, want(fmt.Sprintf("%.0f times its p99", most), times <= most), "%.1f times: "+both, times, d.p99, d.p50)
	}
	within("Event to prediction at 1,000/s", r[1], 2)
	within("`POST /v1/predict` at 1,000/s", r[2], 4)
	garbage := median(api.allocated, itself) / 1024
	report("`POST /v1/predict`: memory allocated", want("under 5 KB", garbage < 5), "%.1f KB a request", garbage)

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
	client  http.Client
	service instance
	keys    int
	rounds  atomic.Uint64
	// allocated holds the bytes that the whole service allocated for a request, in each paced run.
	allocated []float64
}

func (c *caller) pacedRun() (delays, error) {
	const total = "go_memstats_alloc_bytes_total"
	before, beforeErr := c.service.metric(total)
	d, err := c.paced("predict", func(int) error { return c.predict() })
	after, afterErr := c.service.metric(total)
	c.allocated = append(c.allocated, (after-before)/float64(pacedEvents/c.shrink))
	return d, errors.Join(beforeErr, err, afterErr)
}

func (c *caller) predict() error {
	round := c.rounds.Add(1)
	random := rand.New(rand.NewPCG(round, 5))
	text := fmt.Appendf(nil, `{"type":"predict","model":"m","key":"%s","id":"r%d",`, keyName(random.IntN(c.keys)), round)
	text = append(appendAdvice(text, random, 500, usualExperts), '}')
	response, err := c.client.Post(c.service.url+"/v1/predict", "application/json", bytes.NewReader(text))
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
