package engine

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
	"github.com/weighvane/weighvane/internal/engine/input"
)

const (
	rejectionsName = "rejections"
	// KeptRejections is for each model and reason, so that a flood of one hides no other.
	KeptRejections = 5
	// A longer event keeps only its two ends.
	keptStartBytes, keptEndBytes = 1500, 500
)

// RecentRejection is one of the last few rejections on a partition.
type RecentRejection struct {
	input.Fault
	Model  string `json:"model,omitempty"`
	Time   int64  `json:"time"`
	Offset int64  `json:"offset"`
	// Event is the original text or, if OmittedBytes follow it, its start. EventEnd is then the rest.
	Event        string `json:"event"`
	OmittedBytes int    `json:"omitted_bytes,omitempty"`
	EventEnd     string `json:"event_end,omitempty"`
}

func (r *RecentRejection) setEvent(text []byte) {
	if omitted := len(text) - keptStartBytes - keptEndBytes; omitted > 0 {
		r.OmittedBytes = omitted
		r.EventEnd = strings.ToValidUTF8(string(text[len(text)-keptEndBytes:]), "\uFFFD")
		text = text[:keptStartBytes]
	}
	r.Event = strings.ToValidUTF8(string(text), "\uFFFD")
}

type rejectionLog struct {
	entries.Header
	recent []RecentRejection
}

func (l *rejectionLog) add(latest RecentRejection) {
	l.recent = append(l.recent, latest)
	alike := 0
	for i := len(l.recent) - 1; i >= 0; i-- {
		if r := &l.recent[i]; r.Model != latest.Model || r.Reason != latest.Reason {
			continue
		}
		alike++
		if alike > KeptRejections {
			l.recent = slices.Delete(l.recent, i, i+1)
		}
	}
}

func (*rejectionLog) Newest() entries.Version { return rejectionsVersion }

func (l *rejectionLog) Encode(w *codec.Writer) entries.Version {
	text, _ := json.Marshal(l.recent) // text and integers cannot fail
	w.Bytes(text)
	return entries.Version1
}

func (l *rejectionLog) Decode(r *codec.Reader, _ entries.Version) {
	r.Require(json.Unmarshal(r.Bytes(), &l.recent) == nil)
}

func (p *partition) rejectionLog() *rejectionLog {
	return p.cache.Get([]byte(rejectionsName)).(*rejectionLog)
}

// reject counts, remembers and publishes a refused event. The shard is nil if it names no known model.
func (p *partition) reject(s *shard, fault *input.Fault, text, kafkaKey []byte) {
	kept := RecentRejection{Fault: *fault, Time: p.shownTime(), Offset: p.origin.Offset}
	kept.setEvent(text)
	counts := &p.meta.Strays
	if s != nil {
		counts = &s.Rejections
		kept.Model = s.model.Name
	} else {
		p.meta.StrayAt = kept.Time
	}
	if *counts == nil {
		*counts = map[input.Reason]uint64{}
	}
	(*counts)[fault.Reason]++

	log := p.rejectionLog()
	log.add(kept)
	p.cache.Touch(log)
	p.sink.Rejection(&Rejection{Fault: *fault, Event: text, Key: kafkaKey})
}

// RecentRejections returns the partition's latest rejections, oldest first.
func (e *Engine) RecentRejections() ([]RecentRejection, error) {
	recent := slices.Clone(e.rejectionLog().recent)
	return recent, e.Err()
}
