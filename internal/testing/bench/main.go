// Command bench measures weighvane beside its baselines and prints Markdown tables. It runs the
// real binary, with the broker, Redis and each baseline in a process of its own on loopback.
// docs/performance.md explains the rows.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A suite measures the rows of one table.
type suite struct {
	name    string
	broker  brokerKind
	measure func(*lab) error
}

type brokerKind int

const (
	noBroker brokerKind = iota
	apacheKafka
	// testBroker is kfake, which costs so little that a ratio shows the client's own work.
	testBroker
)

var suites = []suite{
	{"peers", apacheKafka, peers},
	{"throughput", testBroker, throughput},
	{"latency", apacheKafka, latency},
	{"client-latency", testBroker, latency},
	{"keys", apacheKafka, millionKeys},
	{"ids", apacheKafka, idSizes},
	{"growth", apacheKafka, growth},
	{"resume", apacheKafka, resume},
	{"sources", testBroker, relayed},
	{"rules", noBroker, rules},
	{"pipeline", noBroker, warmKey},
	{"backtest", noBroker, backtest},
}

// longSuites run only when they are named.
var longSuites = []suite{
	{"cap-keys", testBroker, capKeys},
	{"cap-wide-keys", testBroker, capWideKeys},
	{"cap-partitions", testBroker, capPartitions},
	{"cap-sources", testBroker, capSources},
	{"cap-windows", testBroker, capWindows},
	{"cap-uploads", testBroker, capUploads},
	{"cap-repairs", testBroker, capRepairs},
	{"cap-shapes", testBroker, capShapes},
	{"cap-broker", testBroker, capBroker},
}

type options struct {
	repeats int
	// shrink divides every number of events and keys, and every duration.
	shrink int
	binary string
	// tools is the cache that .ci/install fills.
	tools      string
	withoutJVM bool
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	cache, _ := os.UserCacheDir() // without one, -tools must say
	var o options
	rows := flag.String("rows", namesOf(suites), "what to measure; there are also "+namesOf(longSuites))
	flag.IntVar(&o.repeats, "repeats", 3, "runs of each short measurement; long ones get half as many, rounded down")
	flag.IntVar(&o.shrink, "shrink", 1, "divide the work by this, for a trial whose figures mean nothing")
	flag.StringVar(&o.binary, "weighvane", "bin/weighvane", "the program to measure")
	flag.StringVar(&o.tools, "tools", filepath.Join(cache, "weighvane-ci"), "where .ci/install has put Apache Kafka and the peers' libraries")
	flag.BoolVar(&o.withoutJVM, "test-broker", false, "use the test broker in place of Apache Kafka")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if flag.NArg() > 0 {
		return playRole(ctx, flag.Args())
	}
	if o.repeats < 1 || o.shrink < 1 {
		return errors.New("-repeats and -shrink must be at least 1")
	}
	var chosen []suite
	all := slices.Concat(suites, longSuites)
	for name := range strings.SplitSeq(*rows, ",") {
		i := slices.IndexFunc(all, func(s suite) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("-rows: %q is not one of %s", name, namesOf(all))
		}
		chosen = append(chosen, all[i])
	}
	return inLab(ctx, o, func(l *lab) error { return l.runSuites(chosen) })
}

func namesOf(suites []suite) string {
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	return strings.Join(names, ",")
}

// runSuites gives each suite a lab of its own. They share one Apache Kafka, which is slow to warm up.
// A suite that fails does not cost the others their figures.
func (l *lab) runSuites(chosen []suite) (failures error) {
	sharedKafka := sync.OnceValues(l.startApacheKafka)
	for _, s := range chosen {
		fmt.Printf("\n### %s\n\n%s", s.name, tableHead)
		began := time.Now()
		ctx, cancel := context.WithTimeout(l.ctx, patience)
		err := inLab(ctx, l.options, func(own *lab) error {
			switch {
			case s.broker == noBroker:
				return s.measure(own)
			case s.broker == testBroker || l.withoutJVM:
				return own.withServers(s, own.startTestBroker)
			}
			return own.withServers(s, sharedKafka)
		})
		cancel()
		log.Printf("%s took %.0f s", s.name, time.Since(began).Seconds())
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		if l.ctx.Err() != nil {
			break
		}
	}
	return failures
}
