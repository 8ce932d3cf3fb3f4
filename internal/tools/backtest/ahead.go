package backtest

import (
	"strings"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/tools/timeline"
)

// forecastAhead is a series' prediction of a value that is yet to come.
type forecastAhead struct {
	predictionSink
	horizon int
	// cutoff is the time of the last value that it had seen.
	cutoff string
}

// aheadSink keeps what one value of a series with horizons brings: scores, and a prediction at each horizon.
type aheadSink struct {
	scoreSink
	// made is in order of horizon, and spare holds memory to use again.
	made, spare []*forecastAhead
}

func (s *aheadSink) Prediction(made *engine.Prediction) {
	if len(s.spare) == 0 {
		s.spare = append(s.spare, &forecastAhead{})
	}
	last := len(s.spare) - 1
	f := s.spare[last]
	s.spare = s.spare[:last]
	f.horizon = made.Horizon
	f.Prediction(made)
	s.made = append(s.made, f)
}

// predictAhead takes a row of a series with horizons. Its value scores a prediction at each of them.
func (p *evaluator) predictAhead(row *timeline.Row, event *engine.Event, from origin) error {
	k, sink := p.learner(row.Key, 1).key, &p.ahead
	if !row.Known {
		k.blanks++
		return p.skipAhead(row, from, k.latestAt(k.blanks), input.Fault{Reason: input.NoValue, Detail: "no outcome"})
	}
	sink.reset()
	sink.made, p.aheadText = sink.made[:0], p.aheadText[:0]
	err := p.engine.Apply(event, sink)
	if err != nil {
		return err
	}
	if len(sink.scores) == 0 {
		err = p.skipAhead(row, from, nil, sink.fault)
	} else {
		err = p.scoreAhead(row, from)
	}
	if err != nil || sink.fault.Reason != "" {
		return err
	}
	k.blanks = 0
	cutoff := strings.Clone(row.Time)
	for _, f := range sink.made {
		f.cutoff = cutoff
		l := p.learner(row.Key, f.horizon)
		l.awaiting = append(l.awaiting, f)
	}
	return nil
}

// scoreAhead pairs each score with the oldest prediction of its horizon.
func (p *evaluator) scoreAhead(row *timeline.Row, from origin) error {
	sink := &p.ahead
	for i := range sink.scores {
		l := p.learner(row.Key, sink.scores[i].horizon)
		f := l.awaiting[0]
		l.awaiting = l.awaiting[1:]
		if err := p.enter(l, from, &f.prediction, &sink.scoreSink); err != nil {
			return err
		}
		if p.out != nil {
			p.aheadText = append(p.aheadText, p.wordAhead(row, f)...)
		}
		sink.spare = append(sink.spare, f)
	}
	if p.out == nil {
		return nil
	}
	return p.out.put(row.Index, p.aheadText)
}

// skipAhead counts a row that scores nothing. Its prediction may be nil.
func (p *evaluator) skipAhead(row *timeline.Row, from origin, f *forecastAhead, fault input.Fault) error {
	if err := p.skip(from, &fault); err != nil || p.out == nil {
		return err
	}
	shown := forecastAhead{horizon: 1}
	if f != nil {
		shown = *f
	}
	shown.fault = fault
	return p.out.put(row.Index, p.wordAhead(row, &shown))
}

func (p *evaluator) wordAhead(row *timeline.Row, f *forecastAhead) []byte {
	shown := *row
	shown.Horizon, shown.Cutoff = f.horizon, f.cutoff
	return p.writer.round(&shown, &f.predictionSink)
}

// latestAt returns the newest prediction at a horizon, or nil.
func (k *key) latestAt(horizon int) *forecastAhead {
	for _, l := range k.learners {
		if l.horizon == horizon && len(l.awaiting) > 0 {
			return l.awaiting[len(l.awaiting)-1]
		}
	}
	return nil
}
