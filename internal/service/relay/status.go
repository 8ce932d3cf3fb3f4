package relay

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// Status is what one instance knows of a source.
type Status struct {
	Name string
	// Counts holds what this process has done. A record that it relays again counts again.
	Counts
	// Active is set while this instance relays the source. The rest means nothing without it.
	Active bool
	// Lag is the number of offsets that have not been relayed.
	Lag int64
	// Delay is how far the time of the source's models is behind the real one.
	Delay time.Duration
	// Problem says why the source is paused, if it is.
	Problem string
}

// Counts holds numbers of records.
type Counts struct {
	// Relayed records became events. Skipped ones were not meant to, and Rejected ones could not.
	Relayed, Skipped, Rejected uint64
	// Lost counts the offsets that retention removed before they were read.
	Lost uint64
}

// Status returns one for each source of the plan, in order of name.
func (r *Relay) Status() []Status {
	_, all := r.snapshot()
	return all
}

func (r *Relay) snapshot() (Plan, []Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make([]Status, 0, len(r.meters))
	for _, name := range r.plan.Sources.Names() {
		all = append(all, r.meters[name].status(name))
	}
	return r.plan, all
}

const (
	// wholeSource stands for the partition of a problem that is not one partition's.
	wholeSource = -1
	warnEvery   = 30 * time.Second
	// recoveredAfter is how long a session must last before the failure of the one before is over.
	recoveredAfter = 2 * retryPause
)

// A meter keeps a source's status, across jobs and sessions.
type meter struct {
	logger *slog.Logger

	mu       sync.Mutex
	counts   Counts
	readers  []*reader
	problems map[int]string
	// began is when the job did, and is zero without one. through is in Unix milliseconds.
	began, opened, warned time.Time
	through               int64
}

func (m *meter) begin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.began, m.through, m.problems = time.Now(), 0, map[int]string{}
	m.logger.Info("relaying the source")
}

func (m *meter) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.began, m.readers, m.problems = time.Time{}, nil, nil
}

// watch takes the readers of a new session.
func (m *meter) watch(readers []*reader) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readers, m.opened = readers, time.Now()
	maps.DeleteFunc(m.problems, func(partition int, _ string) bool { return partition != wholeSource })
}

// report notes why a partition, or the whole source, cannot go on. A nil error says that it can.
func (m *meter) report(partition int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, known := m.problems[partition]
	switch {
	case err != nil:
		m.problems[partition] = err.Error()
		if time.Since(m.warned) >= warnEvery {
			m.logger.Warn("the source is paused", "error", err)
			m.warned = time.Now()
		}
	case known && (partition != wholeSource || time.Since(m.opened) >= recoveredAfter):
		delete(m.problems, partition)
		if len(m.problems) == 0 {
			m.logger.Info("the source is being read again")
			m.warned = time.Time{}
		}
	}
}

func (m *meter) count(added Counts) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.Relayed += added.Relayed
	m.counts.Skipped += added.Skipped
	m.counts.Rejected += added.Rejected
}

func (m *meter) lose(partition int, from, first int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.Lost += uint64(first - from)
	m.logger.Error("records left the source's topic before they were read", "partition", partition, "from_offset", from, "to_offset", first-1)
}

func (m *meter) reach(through int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.through = max(m.through, through)
}

func (m *meter) status(name string) Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := Status{Name: name, Counts: m.counts, Active: !m.began.IsZero()}
	if !status.Active {
		return status
	}
	status.Delay = time.Since(m.began)
	if m.through > 1 {
		status.Delay = max(time.Since(time.UnixMilli(m.through)), 0)
	}
	for _, r := range m.readers {
		status.Lag += max(r.end.Load()-r.relayed.Load(), 0)
	}
	if len(m.problems) > 0 {
		status.Problem = m.problems[slices.Min(slices.Collect(maps.Keys(m.problems)))]
	}
	return status
}
