package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weighvane/weighvane/stream"
)

// A load is work that tempts the service to take much memory.
type load struct {
	name, model           string
	memoryMiB, partitions int
	compression           string
	// A relayed load is written to a source, and not to the events topic.
	relayed bool
	// events of record are written first. after, if set, follows once they are learned.
	events int
	record func(n int) stream.Record
	after  func(*site, instance) error
}

// within runs a site's work, and removes the site.
func (l *lab) within(load load, embedded bool, work func(*site) error) error {
	s, err := l.newSite(load, embedded)
	if err != nil {
		return err
	}
	return errors.Join(work(s), s.close())
}

// learn has the service take a load: as a backlog, or as a burst where it has the broker within it.
func (s *site) learn(load load, last syscall.Signal) (cost, error) {
	fill := func() error { return s.write(max(load.events/s.shrink, 1), load.record) }
	if !s.embedded {
		if err := fill(); err != nil {
			return cost{}, err
		}
	}
	service, err := s.serve()
	if err == nil && s.embedded {
		err = fill()
	}
	if err == nil {
		err = s.awaitLearned()
	}
	if err == nil && load.after != nil {
		err = load.after(s, service)
	}
	if err != nil {
		return cost{}, err
	}
	return finish(service.process, last), nil
}

// peaks holds a row's costs with Kafka and Redis, and then with the embedded broker and store.
type peaks [2]cost

func (p peaks) report(name string, memoryMiB int) {
	limit := allowedPeak * float64(memoryMiB)
	report(name, want(numbers.Sprintf("%.0f MiB", limit), max(p[0].peakMiB, p[1].peakMiB) < limit),
		"%.0f MiB; embedded, %.0f MiB", p[0].peakMiB, p[1].peakMiB)
	log.Printf("%s: %.1f and %.1f s of CPU", name, p[0].cpu.Seconds(), p[1].cpu.Seconds())
}

// measure reports each load's peaks.
func (l *lab) measure(loads ...load) ([]peaks, error) {
	results := make([]peaks, len(loads))
	for i, load := range loads {
		var memoryMiB int
		for j, embedded := range []bool{false, true} {
			err := l.within(load, embedded, func(s *site) (err error) {
				memoryMiB = s.memoryMiB
				results[i][j], err = s.learn(load, syscall.SIGTERM)
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", load.name, err)
			}
		}
		results[i].report(load.name, memoryMiB)
	}
	return results, nil
}

func reportTenfold(what string, small, large peaks) {
	times := func(i int) float64 { return large[i].cpu.Seconds() / small[i].cpu.Seconds() }
	report("Ten times the "+what, want("12 times the CPU", max(times(0), times(1)) <= 12), "%.1f times; embedded, %.1f times", times(0), times(1))
}

func newKeys(keys int) load {
	return load{
		name: numbers.Sprintf("%d numbers on new series keys", keys), model: standardPanel, events: keys,
		record: func(n int) stream.Record {
			return stream.Record{Key: fmt.Append(nil, n), Value: []byte(`{"model":"m","value":1}`)}
		},
	}
}

func capKeys(l *lab) error {
	zipped := newKeys(300_000)
	zipped.name, zipped.compression, zipped.memoryMiB = zipped.name+", zstd, `memory: 2GiB`", "zstd", 2048
	r, err := l.measure(newKeys(30_000), newKeys(100_000), newKeys(300_000), zipped)
	if err == nil {
		reportTenfold("new keys", r[0], r[2])
	}
	return err
}

func capWideKeys(l *lab) error {
	const ridge = "{kind: ensemble, rule: ridge}"
	random := rand.New(rand.NewPCG(1, 2))
	onNewKey := func(n int) stream.Record { return outcome(random, n, 1000) }
	atNewHorizon := func(n int) stream.Record {
		r := outcome(random, 0, 1000)
		r.Value = fmt.Appendf(r.Value[:len(r.Value)-1], `,"horizon":%d}`, n+1)
		return r
	}
	_, err := l.measure(
		load{name: "100 `ridge` keys of 1,000 experts", model: ridge, events: 200, record: func(n int) stream.Record { return onNewKey(n % 100) }},
		load{name: "The same over 64 partitions", model: ridge, partitions: 64, events: 100, record: onNewKey},
		load{name: "One such key at 168 horizons", model: ridge, events: 168, record: atNewHorizon},
	)
	return err
}

// capShapes has loads in which little input makes much state, or much decoding.
func capShapes(l *lab) error {
	longWindows := newKeys(10_000)
	longWindows.name, longWindows.model = "10,000 keys with a window of 10,080", "{kind: series, experts: {week: {kind: moving_average, window: 10080}}}"
	random := rand.New(rand.NewPCG(1, 2))
	_, err := l.measure(
		longWindows,
		load{name: "A new expert in each of 3,000 events", model: hedge, events: 3000, record: func(n int) stream.Record {
			return stream.Record{Value: fmt.Appendf(nil, `{"model":"m","advice":{"expert-%d":1},"value":1}`, n)}
		}},
		load{
			name: "400 keys of 10,000 experts over 64 partitions, zstd", model: hedge, partitions: 64, compression: "zstd", events: 400,
			record: func(n int) stream.Record { return outcome(random, n, 10_000) },
		},
	)
	return err
}

func capPartitions(l *lab) error {
	var loads []load
	for _, partitions := range []int{1, 12, 64, 120} {
		random := rand.New(rand.NewPCG(1, 2))
		loads = append(loads, load{
			name: fmt.Sprint("600,000 events on 1,000 keys; partitions: ", partitions), model: auto, partitions: partitions,
			events: 600_000, record: func(int) stream.Record { return outcome(random, random.IntN(1000), usualExperts) },
		})
	}
	r, err := l.measure(loads...)
	if err == nil {
		reportTenfold("partitions", r[1], r[3])
	}
	return err
}

func capSources(l *lab) error {
	random := rand.New(rand.NewPCG(1, 2))
	plain := load{
		name: "600,000 records on 128 partitions of a source", model: auto, partitions: 128, relayed: true, events: 600_000,
		record: func(int) stream.Record { return outcome(random, random.IntN(usualKeys), usualExperts) },
	}
	zipped := plain
	zipped.name, zipped.compression = "The same, zstd", "zstd"
	_, err := l.measure(plain, zipped)
	return err
}

func capWindows(l *lab) error {
	var loads []load
	for _, windows := range []int{100_000, million} {
		loads = append(loads, load{
			name: numbers.Sprintf("%d windows closing at once", windows), model: "{kind: bandit, arms: [a, b], window: 1h}", events: windows,
			record: func(n int) stream.Record {
				return stream.Record{Value: fmt.Appendf(nil, `{"model":"m","type":"predict","id":"user-%d"}`, n)}
			},
			after: closeWindows,
		})
	}
	r, err := l.measure(loads...)
	if err == nil {
		reportTenfold("closing windows", r[0], r[1])
	}
	return err
}

func closeWindows(s *site, service instance) error {
	tick := fmt.Appendf(nil, `{"type":"tick","time":%q}`, time.Now().Add(90*time.Minute).Format(time.RFC3339))
	if err := s.write(1, func(int) stream.Record { return stream.Record{Value: tick} }); err != nil {
		return err
	}
	if err := s.awaitLearned(); err != nil {
		return err
	}
	_, decisions, err := s.client.Offsets(s.ctx, s.name+".predictions", 0)
	_, scores, other := s.client.Offsets(s.ctx, s.name+".scores", 0)
	if err = errors.Join(err, other); err == nil && scores != decisions {
		err = fmt.Errorf("%s closed %d of %d windows", service.url, scores, decisions)
	}
	return err
}

func capUploads(l *lab) error {
	random := rand.New(rand.NewPCG(1, 2))
	var body []byte
	for len(body) < 15*mebibyte/l.shrink {
		body = append(append(body, outcome(random, random.IntN(1000), usualExperts).Value...), '\n')
	}
	uploads := func(name string, count int, upload func(url string, body []byte) error) load {
		return load{name: name, model: hedge, record: newKeys(1).record, after: func(s *site, service instance) error {
			var clients errgroup.Group
			for range count {
				clients.Go(func() error { return upload(service.url, body) })
			}
			return errors.Join(clients.Wait(), s.awaitLearned())
		}}
	}
	_, err := l.measure(uploads("60 stuck uploads of 15 MiB", 60, uploadAllButOneByte), uploads("30 whole ones", 30, uploadUntilAccepted))
	return err
}

func uploadAllButOneByte(url string, body []byte) error {
	const stuckFor = 3 * time.Second
	host := strings.TrimPrefix(url, "http://")
	conn, err := net.Dial("tcp", host)
	if err != nil {
		return err
	}
	defer conn.Close()
	until := time.Now().Add(stuckFor)
	if err := conn.SetDeadline(until); err != nil {
		return err
	}
	head := fmt.Sprintf("POST /v1/events HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n", host, len(body)+1)
	_, _ = io.Copy(conn, io.MultiReader(strings.NewReader(head), bytes.NewReader(body))) // the server need not read it
	time.Sleep(time.Until(until))
	return nil
}

// uploadUntilAccepted repeats a request that the server was too busy to read.
func uploadUntilAccepted(url string, body []byte) error {
	var err error
	for range 10 {
		var response *http.Response
		if response, err = http.Post(url+"/v1/events", "", bytes.NewReader(body)); err != nil {
			continue
		}
		response.Body.Close()
		if response.StatusCode == http.StatusAccepted {
			return nil
		}
		err = errors.New(response.Status)
	}
	return err
}

func capRepairs(l *lab) error {
	random := rand.New(rand.NewPCG(1, 2))
	keys := load{model: auto, events: 200_000, record: func(n int) stream.Record { return outcome(random, n, usualExperts) }}
	export := filepath.Join(l.dir, "export")
	commands := [][]string{{"rebuild"}, {"export", export}, {"import", "--replace", export}}
	results := make([]peaks, len(commands))
	var memoryMiB int
	for j, embedded := range []bool{false, true} {
		err := l.within(keys, embedded, func(s *site) error {
			memoryMiB = s.memoryMiB
			_, err := s.learn(keys, syscall.SIGTERM)
			for i := 0; i < len(commands) && err == nil; i++ {
				results[i][j], err = s.repair(commands[i]...)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	for i, command := range commands {
		results[i].report("`state "+command[0]+"` of 200,000 keys", memoryMiB)
	}
	return nil
}

func capBroker(l *lab) error {
	padded := stream.Record{Value: fmt.Appendf(nil, `{"model":"m","value":1%10000s}`, "")}
	flood := load{model: standardPanel, events: 100_000, record: func(int) stream.Record { return padded }}
	return l.within(flood, true, func(s *site) error {
		first, err := s.learn(flood, syscall.SIGKILL)
		if err != nil {
			return err
		}
		flood.events = 1
		second, err := s.learn(flood, syscall.SIGTERM)
		limit := allowedPeak * float64(s.memoryMiB)
		report("A gigabyte written to the embedded broker; a start after `kill -9`",
			want(numbers.Sprintf("%.0f MiB", limit), max(first.peakMiB, second.peakMiB) < limit), "%.0f MiB; %.0f MiB", first.peakMiB, second.peakMiB)
		return err
	})
}
