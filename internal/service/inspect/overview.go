package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/service/stored"
)

// Overview is every model over every partition.
type Overview struct {
	// Time is when it was read, in Unix milliseconds.
	Time   int64   `json:"time"`
	Models []Model `json:"models"`
	// Strays counts, by reason, the rejected events that named no known model.
	Strays map[input.Reason]uint64 `json:"stray_rejections"`
	// StrayAt is the log's time of the last of them.
	StrayAt int64 `json:"stray_at"`
	// Lag counts the records that are in the log but not yet in a checkpoint; nil if unknown.
	Lag        *int64      `json:"lag"`
	Partitions []Partition `json:"partitions"`
}

// Model is one model's totals. Its switches are those set for all keys.
type Model struct {
	Name string `json:"name"`
	engine.ModelSummary
	HeldKeys
	// RoundsSinceReset counts the learned rounds that the gains cover.
	RoundsSinceReset uint64        `json:"rounds"`
	Latest           engine.Latest `json:"latest"`
	// SilentExperts names those that have lately stopped forecasting.
	SilentExperts []string `json:"silent_experts"`
	// Gain and RecentGain are the shares by which it beat the plain average, or an even split.
	Gain       float64 `json:"gain"`
	RecentGain float64 `json:"recent_gain"`
	// GainUnproved marks a bandit whose gain may be luck, and KeyPerUser one whose keys look like users.
	GainUnproved bool `json:"gain_unproved,omitempty"`
	KeyPerUser   bool `json:"key_per_user,omitempty"`
	// Lag is that of the partitions that have had the model's events, which other models share.
	Lag *int64 `json:"lag"`
}

// Partition says how far one partition has got.
type Partition struct {
	Partition int `json:"partition"`
	// Offset is that of the last checkpoint.
	Offset int64  `json:"offset"`
	Lag    *int64 `json:"lag"`
	// Error says why the partition's state could not be read. The totals then leave it out.
	Error string `json:"error,omitempty"`
}

type reading struct {
	Partition
	summary engine.Summary
	held    map[string]HeldKeys
	mark    *stored.Mark
	err     error
}

// lag counts the whole log if the stored offset is one of another.
func (r *reading) lag(topicID string, first, end int64) int64 {
	if r.Offset > end || r.mark.OfOtherTopic(topicID) {
		return end - first
	}
	return max(end-max(r.Offset, first), 0)
}

// Overview fails only if no partition can be read.
func (in *Inspector) Overview(ctx context.Context) (*Overview, error) {
	count, err := in.partitions(ctx)
	if err != nil {
		return nil, err
	}
	blank, err := engine.Open(in.config.Models, engine.Options{})
	if err != nil {
		return nil, err
	}
	kafkaCtx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	topic, _ := in.log.DescribeTopic(kafkaCtx, in.config.Events) // Without it, offsets alone must do.
	readings, _ := gather(count, func(partition int) (reading, error) {
		r := in.readPartition(ctx, partition)
		first, _, err := in.log.Offsets(kafkaCtx, in.config.Events, partition)
		var end int64
		if err == nil {
			// Events behind an open transaction wait too.
			end, err = in.log.HighWatermark(kafkaCtx, in.config.Events, partition)
		}
		if err == nil && r.err == nil {
			r.Lag = new(r.lag(topic.ID, first, end))
		}
		return r, nil
	})
	if !slices.ContainsFunc(readings, func(r reading) bool { return r.err == nil }) {
		return nil, readings[0].err
	}

	overview := &Overview{Time: time.Now().UnixMilli(), Strays: map[input.Reason]uint64{}, Lag: new(int64)}
	for _, r := range readings {
		if r.err != nil {
			r.Error = r.err.Error()
		}
		overview.Partitions, overview.Lag = append(overview.Partitions, r.Partition), addLag(overview.Lag, r.Lag)
		addCounts(overview.Strays, r.summary.Strays)
		overview.StrayAt = max(overview.StrayAt, r.summary.StrayAt)
	}
	blanks := blank.Summary().Models
	for _, name := range in.modelNames() {
		model := Model{Name: name, ModelSummary: blanks[name], Lag: new(int64)}
		model.Rejections = map[input.Reason]uint64{}
		for _, r := range readings {
			if share := r.summary.Models[name]; share.Events > 0 || share.SourceTime != 0 {
				model.Merge(share)
				model.add(r.held[name])
				model.Lag = addLag(model.Lag, r.Lag)
			}
		}
		model.Gain, model.RecentGain = model.Overall.Gain(model.Kind), model.Recent.Gain(model.Kind)
		model.GainUnproved = model.GainMayBeLuck()
		model.KeyPerUser = model.HasKeyPerUser()
		model.RoundsSinceReset = model.Rounds()
		model.Latest = model.Activity.Latest
		model.SilentExperts = newlySilent(&model.ModelSummary)
		overview.Models = append(overview.Models, model)
	}
	return overview, nil
}

func (in *Inspector) readPartition(ctx context.Context, partition int) reading {
	r := reading{Partition: Partition{Partition: partition}}
	// The offset comes first, so that a lag of 0 promises totals that cover the whole log.
	r.Offset, _, r.err = in.config.Store.Offset(ctx, partition)
	if r.err != nil {
		return r
	}
	// A damaged mark stops the partition, which says so itself.
	r.mark, _ = stored.ReadMark(stored.Unfenced(ctx, in.config.Store, partition))
	e, err := in.open(ctx, partition)
	if err != nil {
		r.err = err
		return r
	}
	r.summary = e.Summary()
	// A damaged key stops the partition too, and the totals stand without it.
	r.held, _ = in.heldKeys(ctx, partition, e, r.summary)
	return r
}

func addCounts(dst, counts map[input.Reason]uint64) {
	for reason, count := range counts {
		dst[reason] += count
	}
}

func addLag(a, b *int64) *int64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

// Rejection is one of the last few rejections on a partition.
type Rejection struct {
	engine.RecentRejection
	Partition int `json:"partition"`
}

// Rejections returns the latest rejections for each reason of one model, or with "" of each, newest first.
func (in *Inspector) Rejections(ctx context.Context, model string) ([]Rejection, error) {
	if _, err := in.Kind(model); err != nil && model != "" {
		return nil, err
	}
	count, err := in.partitions(ctx)
	if err != nil {
		return nil, err
	}
	logs, err := gather(count, func(partition int) ([]engine.RecentRejection, error) {
		e, err := in.open(ctx, partition)
		if err != nil {
			return nil, err
		}
		return e.RecentRejections()
	})
	rejections := []Rejection{}
	for partition, log := range logs {
		for _, rejection := range slices.Backward(log) {
			if model == "" || rejection.Model == model {
				rejections = append(rejections, Rejection{rejection, partition})
			}
		}
	}
	slices.SortStableFunc(rejections, func(a, b Rejection) int { return cmp.Compare(b.Time, a.Time) })
	type group struct {
		model  string
		reason input.Reason
	}
	seen := map[group]int{}
	return slices.DeleteFunc(rejections, func(r Rejection) bool {
		seen[group{r.Model, r.Reason}]++
		return seen[group{r.Model, r.Reason}] > engine.KeptRejections
	}), err
}
