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
	keptRejections = 30
	keptTextBytes  = 400
)

// RecentRejection is one of the last few rejections on a partition.
type RecentRejection struct {
	input.Fault
	Model  string `json:"model,omitempty"`
	Time   int64  `json:"time"`
	Offset int64  `json:"offset"`
	// Event is the start of the original text.
	Event string `json:"event"`
}

type rejectionLog struct {
	entries.Header
	recent []RecentRejection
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
	kept.Event = strings.ToValidUTF8(string(text[:min(len(text), keptTextBytes)]), "\uFFFD")
	counts := &p.meta.Strays
	if s != nil {
		counts = &s.Rejections
		kept.Model = s.model.Name
	}
	if *counts == nil {
		*counts = map[input.Reason]uint64{}
	}
	(*counts)[fault.Reason]++

	log := p.rejectionLog()
	log.recent = append(log.recent, kept)
	log.recent = slices.Delete(log.recent, 0, max(len(log.recent)-keptRejections, 0))
	p.cache.Touch(log)
	p.sink.Rejection(&Rejection{Fault: *fault, Event: text, Key: kafkaKey})
}

// RecentRejections returns the partition's latest rejections, oldest first.
func (e *Engine) RecentRejections() ([]RecentRejection, error) {
	recent := slices.Clone(e.rejectionLog().recent)
	return recent, e.Err()
}
