// Package repair looks at, moves and rewrites what a deployment has learned.
//
// A command that writes first builds the new state in a temporary file. Only then does it mark the
// partitions as under repair, copy the state in, and take the marks off. So whenever it is
// interrupted, either nothing has changed or nothing runs, and it can be run again.
package repair

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/weighvane/weighvane/internal/base/memory"
	"github.com/weighvane/weighvane/internal/base/plural"
	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service/relearn"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

// defaultStateBytes is for a deployment that has no budget of memory.
const defaultStateBytes = 128 << 20

// Deployment is a service's Kafka, store and settings.
type Deployment struct {
	Kafka *stream.Client
	runner.Config
}

// For returns the deployment that the settings describe.
func For(settings *config.Settings, client *stream.Client, store state.Store) *Deployment {
	k := &settings.Kafka
	return &Deployment{client, runner.Config{
		Store: store, Group: stream.Group{Name: k.Group, Topic: k.Topics.Events, SessionTimeout: time.Duration(k.SessionTimeout)},
		Outputs: k.Topics.Outputs(), Partitioner: k.Partitioner, Models: settings.Models, Logger: slog.New(slog.DiscardHandler),
		Memory: memory.New(int64(settings.Memory)),
	}}
}

// stateBytes is how much state an engine keeps in memory during a repair.
func (d *Deployment) stateBytes() int64 {
	if d.Memory == nil {
		return defaultStateBytes
	}
	return d.Memory.State() / 2
}

// From says where partitions go on. The zero value leaves it to the command.
type From string

// The ends of the log.
const (
	Earliest From = "earliest"
	Latest   From = "latest"
)

// Report tells an operator what a command did, a line at a time.
type Report []string

func (r *Report) addf(format string, args ...any) { *r = append(*r, fmt.Sprintf(format, args...)) }

func (r Report) String() string { return strings.Join(r, "\n") }

// begin returns the partitions' positions, once it is sure that no instance is moving them.
func (d *Deployment) begin(ctx context.Context) ([]Position, error) {
	members, err := d.Kafka.GroupMembers(ctx, d.Group.Name)
	if err != nil {
		return nil, err
	}
	if members > 0 {
		return nil, fmt.Errorf("group %q has %s: stop every instance first. One that crashed still counts for %s",
			d.Group.Name, plural.Counted(members, "live member"), cmp.Or(d.Group.SessionTimeout, 6*time.Second))
	}
	return d.Survey(ctx)
}

// Read visits a partition's records from one offset up to, but not including, another.
func (d *Deployment) Read(ctx context.Context, topic string, partition int, from, to int64, visit func([]stream.Record) error) error {
	return relearn.Reader{Log: d.Kafka, Logger: d.Logger}.Read(ctx, topic, partition, from, to, visit)
}
