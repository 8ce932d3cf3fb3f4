package engine

import (
	"encoding/binary"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/input"
	"github.com/weighvane/weighvane/internal/engine/learner"
)

// A round that comes without an id gets an automatic one, #n, which each key counts for itself.

// nextID takes the key's next automatic id. The text lasts until the shard makes another.
func (k *keyState) nextID() []byte {
	k.lastID++
	k.shard.HighestID = max(k.shard.HighestID, k.lastID)
	return k.shard.automaticID(k.lastID)
}

// automaticID returns the text of an automatic id. It lasts until the shard makes another.
func (s *shard) automaticID(n uint64) []byte {
	s.id = strconv.AppendUint(append(s.id[:0], '#'), n, 10)
	return s.id
}

// automaticNumber returns n for an id of the form #n.
func automaticNumber(id []byte) (uint64, bool) {
	if len(id) < 2 || id[0] != '#' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(id[1:]), 10, 64)
	return n, err == nil
}

// checkUnlearned refuses an id that was learned already. It is for events that always answer the
// awaited automatic round, if there is one. Such an event may name it, or bring an id of its own.
func (k *keyState) checkUnlearned(key, id []byte, awaited uint64) *input.Fault {
	if len(id) == 0 {
		return nil
	}
	n, automatic := automaticNumber(id)
	switch {
	case automatic && (n == 0 || n > k.lastID):
		return input.Faultf(input.UnknownRound, "id: round %s has not been predicted", id)
	case automatic && n != awaited:
		return input.Faultf(input.Duplicate, "id: round %s is over", id)
	case !automatic && k.shard.round(key, id).Exists():
		return input.Faultf(input.Duplicate, "id: %q has been used for this key already", id)
	}
	return nil
}

// rememberID lets checkUnlearned know of an id for one window. Its outcome may be Absent.
func (s *shard) rememberID(key, id []byte, outcome input.Datum) {
	if _, automatic := automaticNumber(id); len(id) > 0 && !automatic {
		r := s.round(key, id)
		r.outcome = outcome.Clone()
		r.close(settled)
	}
}

// draw chooses an expert or arm by the prediction's weights. The same round always draws the same number.
func (k *keyState) draw(p *learner.Prediction, id []byte) {
	s := k.shard
	seed := codec.Writer(binary.LittleEndian.AppendUint64(s.seed[:0], uint64(s.model.Settings.Seed)))
	seed.Text(k.Name())
	seed.Bytes(id)
	seed.Len(p.Horizon)
	s.seed = seed
	p.Draw(float64(float64(xxhash.Sum64(seed)>>11) * 0x1p-53))
}
