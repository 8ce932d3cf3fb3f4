package service

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// Anyone may call the probe, so one look at Kafka serves all callers for probeLifetime.
	probeLifetime = time.Second
	probeTimeout  = 2 * time.Second
)

// servingProbe remembers the last look at Kafka.
type servingProbe struct {
	mu  sync.Mutex
	at  time.Time
	err error
}

// serving returns why the instance cannot take requests. Requests go through the log, so that
// depends on its reaching Kafka, and not on the partitions that it happens to own.
func (s *Service) serving() error {
	if s.Runner.Status().Rebalances == 0 {
		return errors.New("the instance is starting")
	}
	s.probe.mu.Lock()
	defer s.probe.mu.Unlock()
	if time.Since(s.probe.at) > probeLifetime {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		s.probe.err = nil
		if _, err := s.Client.DescribeTopic(ctx, s.options.Settings.Kafka.Topics.Events); err != nil {
			s.probe.err = errors.New("Kafka does not describe the events topic to this instance; run `weighvane check`") //nolint:staticcheck // a name
		}
		s.probe.at = time.Now()
	}
	return s.probe.err
}
