// Package check tests a deployment's settings against its servers, its topics and its stored
// state, and gives the remedy for what is wrong. It changes nothing.
package check

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weighvane/weighvane/internal/config"
	"github.com/weighvane/weighvane/internal/service"
	"github.com/weighvane/weighvane/internal/service/runner"
	"github.com/weighvane/weighvane/internal/tools/repair"
	"github.com/weighvane/weighvane/state"
	"github.com/weighvane/weighvane/stream"
)

const (
	// contactTime is how long a server has to answer at all, and totalTime bounds the whole check.
	contactTime = 4 * time.Second
	totalTime   = time.Minute
)

// checker holds what the checks share. Store is nil while a running service has the embedded one.
type checker struct {
	*repair.Deployment
	settings *config.Settings
	// partitions is the events topic's number, or 0 if it is missing.
	partitions int
	// members counts the instances in the group.
	members int
	// sampled is what the sample of events amounts to.
	sampled modelTotals
}

// BadSettings is the report for settings that could not be loaded.
func BadSettings(err error) *Report {
	return newReport([]Finding{{"settings", Failure, err.Error(), "Correct the settings, and check again"}})
}

// Run makes every check that the servers allow.
func Run(ctx context.Context, options service.Options) *Report {
	ctx, cancel := context.WithTimeout(ctx, totalTime)
	defer cancel()
	settings := options.Settings
	all := []Finding{{"settings", OK, "models: " + strings.Join(settings.ModelNames(), ", "), ""}}
	client, store, release, err := connect(ctx, options)
	if err != nil {
		return newReport(append(all, cannotOpen(err)))
	}
	defer release()
	c := &checker{Deployment: repair.For(settings, client, store), settings: settings}

	var kafka, stored []Finding
	var kafkaUp, storeUp bool
	var contacts sync.WaitGroup
	contacts.Go(func() { kafka, kafkaUp = c.contactKafka(ctx) })
	contacts.Go(func() { stored, storeUp = c.contactStore(ctx) })
	contacts.Wait()
	if kafkaUp {
		kafka = slices.Concat(kafka, c.topics(ctx), c.sample(ctx), c.transactions(ctx), c.keys(ctx, storeUp), c.sources(ctx))
	}
	switch {
	case kafkaUp && storeUp:
		stored = append(stored, c.state(ctx)...)
	case store == nil:
		stored = append(stored, Finding{"state", Skipped, "the running service shows stopped partitions in its log and dashboard", ""})
	default:
		stored = append(stored, Finding{"state", Skipped, "comparing the state with the log needs both the store and Kafka", ""})
	}
	return newReport(slices.Concat(all, kafka, stored))
}

func connect(ctx context.Context, options service.Options) (client *stream.Client, store state.Store, release func(), err error) {
	discard := func() {}
	if entries, err := os.ReadDir(options.DataDir); len(entries) == 0 && (err == nil || errors.Is(err, os.ErrNotExist)) &&
		(options.Settings.Kafka.Embedded() || options.Settings.Redis.Embedded()) {
		// The data directory is for run to make. An empty stand-in gives the same answers.
		if options.DataDir, err = os.MkdirTemp("", "weighvane-"); err != nil {
			return nil, nil, nil, err
		}
		discard = func() { _ = os.RemoveAll(options.DataDir) }
	}
	connection, err := service.Connect(ctx, options)
	if err == nil {
		return connection.Client, connection.Store, func() { connection.Close(); discard() }, nil
	}
	discard()
	if errors.Is(err, state.ErrLocked) {
		if client, err := service.Dial(ctx, options); err == nil {
			return client, nil, func() { _ = client.Close() }, nil
		}
	}
	return nil, nil, nil, err
}

func cannotOpen(err error) Finding {
	if errors.Is(err, state.ErrUnreadable) {
		return Finding{"store", Failure, err.Error(), runner.StateDamaged.Stop("").Remedy}
	}
	return Finding{"settings", Failure, err.Error(), "Correct the setting or the directory that this names"}
}

func (c *checker) contactStore(ctx context.Context) (found []Finding, up bool) {
	f := findings{check: "store"}
	if c.Store == nil {
		return f.orOK("the embedded file is in use by a running weighvane"), false
	}
	ctx, cancel := context.WithTimeout(ctx, contactTime)
	defer cancel()
	risks, err := c.Store.Check(ctx)
	if err != nil {
		f.add(Failure, "See that Redis is up, and that its address and redis.tls are right", "%v", err)
		return f.list, false
	}
	for _, risk := range risks {
		f.add(Status(risk.Severity), strings.ToUpper(risk.Remedy[:1])+risk.Remedy[1:], "%s", risk.Cause)
	}
	// A store that refuses writes may refuse reads too, which would only say the same again.
	_, _, err = c.Store.Offset(ctx, 0)
	up = err == nil || errors.Is(err, state.ErrUnreadable)
	if c.settings.Redis.Embedded() {
		return f.orOK("the embedded file, which one instance can use at a time"), up
	}
	return f.orOK("Redis takes checkpoints, keeps them on disk and will not evict them"), up
}
