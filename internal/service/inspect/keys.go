package inspect

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/service/stored"
	"github.com/weighvane/weighvane/state"
)

// The sizes of a page of keys.
const (
	DefaultPage = 50
	MaxPage     = 1000
)

// ErrCursor means that KeyQuery.After is not the Next of a page.
var ErrCursor = errors.New("after: must be the next of an earlier page")

// KeyQuery chooses a page of a model's keys.
type KeyQuery struct {
	// Prefix is how the keys start.
	Prefix string
	// After is the Next of the page before, or empty for the first.
	After string
	// Limit is DefaultPage when 0, and at most MaxPage.
	Limit int
}

// KeyPage lists keys, those that gain least first. Keys too young to judge come last, and a key
// that is the whole prefix comes first of all.
type KeyPage struct {
	Keys []engine.KeySummary `json:"keys"`
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
}

// listed is a member of a partition's index.
type listed struct {
	member    string
	partition int
}

// Keys costs the same however many keys there are. Pages follow the index, whose ranks are coarse,
// so the order is exact only within a page.
func (in *Inspector) Keys(ctx context.Context, model string, query KeyQuery) (*KeyPage, error) {
	if _, err := in.Kind(model); err != nil {
		return nil, err
	}
	after, err := base64.RawURLEncoding.DecodeString(query.After)
	if err != nil {
		return nil, ErrCursor
	}
	count, err := in.partitions(ctx)
	if err != nil {
		return nil, err
	}
	limit := min(cmp.Or(max(query.Limit, 0), DefaultPage), MaxPage)
	found, err := in.list(ctx, spans(model, query.Prefix, string(after)), count, limit+1)
	if err != nil {
		return nil, err
	}

	if len(found) <= limit && query.Prefix == "" && query.After == "" {
		if err := in.checkIndex(ctx, model, count, found); err != nil {
			return nil, err
		}
	}

	page := &KeyPage{Keys: []engine.KeySummary{}}
	wanted := make([][]string, count)
	if query.Prefix != "" && query.After == "" {
		wanted[in.home(model, query.Prefix, count)] = []string{query.Prefix}
		if _, err := in.Learner(ctx, model, query.Prefix, -1); err == nil {
			limit--
		}
	}
	if len(found) > limit {
		// The cursor is the first member not shown.
		page.Next, found = base64.RawURLEncoding.EncodeToString([]byte(found[limit].member)), found[:limit]
	}
	for _, l := range found {
		wanted[l.partition] = append(wanted[l.partition], engine.IndexedKey(l.member))
	}
	summaries, err := gather(count, func(partition int) ([]engine.KeySummary, error) {
		if wanted[partition] == nil {
			return nil, nil
		}
		e, err := in.open(ctx, partition)
		if err != nil {
			return nil, err
		}
		defer in.limitReads(e, model)()
		return e.Keys(model, wanted[partition])
	})
	page.Keys = append(page.Keys, slices.Concat(summaries...)...)
	slices.SortFunc(page.Keys, worstFirst(query.Prefix))
	return page, err
}

// checkIndex returns an error if a list that should hold all of a model's keys lacks some.
func (in *Inspector) checkIndex(ctx context.Context, model string, partitions int, found []listed) error {
	counts := make([]int, partitions)
	for _, l := range found {
		counts[l.partition]++
	}
	_, err := gather(partitions, func(partition int) (struct{}, error) {
		return struct{}{}, stored.CheckIndex(ctx, in.config.Store, partition, model, counts[partition]+1)
	})
	if _, lacking := errors.AsType[*stored.IndexError](err); lacking {
		return fmt.Errorf("%w. %s", err, stored.IndexRemedy)
	}
	return err
}

// spans covers, from a member on, the keys that start with prefix and are not prefix itself.
func spans(model, prefix, from string) []state.Span {
	var spans []state.Span
	for _, rank := range engine.IndexPrefixes(model) {
		span := state.Span{From: rank + prefix, To: rank + prefix + "\xff"} // no UTF-8 has that byte
		if prefix != "" {
			span.From += "\x00"
		}
		span.From = max(span.From, from)
		if span.From < span.To {
			spans = append(spans, span)
		}
	}
	return spans
}

// list returns, in order, at least the first limit members over all partitions.
func (in *Inspector) list(ctx context.Context, spans []state.Span, partitions, limit int) ([]listed, error) {
	members, err := gather(partitions, func(partition int) ([]string, error) {
		return in.config.Store.Range(ctx, partition, spans, limit)
	})
	var found []listed
	for partition := range members {
		for _, member := range members[partition] {
			found = append(found, listed{member, partition})
		}
	}
	slices.SortFunc(found, func(a, b listed) int { return cmp.Compare(a.member, b.member) })
	return found, err
}

func worstFirst(prefix string) func(a, b engine.KeySummary) int {
	class := func(k engine.KeySummary) int {
		switch {
		case prefix != "" && k.Key == prefix:
			return 0
		case k.Ranked:
			return 1
		}
		return 2
	}
	return func(a, b engine.KeySummary) int {
		return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(a.Gain, b.Gain), cmp.Compare(a.Key, b.Key))
	}
}
