// Command bench measures weighvane beside its baselines and prints a Markdown table. It runs the
// real binary, with the broker, Redis and the baseline each in a process of its own on loopback.
// docs/performance.md explains the rows.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// A suite measures some rows of the table.
type suite struct {
	name    string
	measure func(*lab) error
}

var suites = []suite{
	{"throughput", throughput}, {"latency", latency}, {"keys", millionKeys}, {"memory", memoryLimit},
	{"growth", growth}, {"resume", resume}, {"rules", rules}, {"pipeline", warmKey}, {"backtest", backtest},
	{"sources", relayed},
	{"cap-keys", capKeys}, {"cap-wide-keys", capWideKeys}, {"cap-partitions", capPartitions}, {"cap-windows", capWindows},
	{"cap-uploads", capUploads}, {"cap-repairs", capRepairs}, {"cap-broker", capBroker},
}

type options struct {
	repeats int
	// shrink divides every number of events and keys, and every duration.
	shrink int
	binary string
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	var o options
	rows := flag.String("rows", strings.Join(names, ","), "what to measure")
	flag.IntVar(&o.repeats, "repeats", 5, "runs of each short measurement; long ones get about half as many")
	flag.IntVar(&o.shrink, "shrink", 1, "divide the work by this, for a trial whose figures mean nothing")
	flag.StringVar(&o.binary, "weighvane", "bin/weighvane", "the program to measure")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if flag.NArg() > 0 {
		return playRole(ctx, flag.Args())
	}
	if o.repeats < 1 || o.shrink < 1 {
		return fmt.Errorf("-repeats and -shrink must be at least 1")
	}
	var chosen []suite
	for name := range strings.SplitSeq(*rows, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf("-rows: %q is not one of %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, suites[i])
	}
	fmt.Print(tableHead)
	for _, s := range chosen {
		if err := inLab(ctx, o, s.measure); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}
