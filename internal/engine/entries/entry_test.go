package entries_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/base/codec"
	"github.com/weighvane/weighvane/internal/engine/entries"
)

// counter is an entry whose second version added a note.
type counter struct {
	entries.Header
	count uint64
	note  string
}

func newCounter(name string) entries.Entry { return &counter{Header: entries.NewHeader(name)} }

func (*counter) Newest() entries.Version { return 2 }

func (c *counter) Encode(w *codec.Writer) entries.Version {
	w.Uint(c.count)
	if c.note == "" {
		return entries.Version1
	}
	w.Text(c.note)
	return 2
}

func (c *counter) Decode(r *codec.Reader, version entries.Version) {
	c.count = r.Uint()
	if version >= 2 {
		c.note = r.Text()
	}
}

func sealed(entry entries.Entry) []byte {
	var w codec.Writer
	entries.Append(&w, entry)
	return w
}

func TestAValueCarriesTheVersionThatItsEntryChose(t *testing.T) {
	for version, original := range map[byte]*counter{1: {count: 5}, 2: {count: 5, note: "new"}} {
		value := sealed(original)
		require.Equal(t, version, value[0])
		restored := newCounter("c").(*counter)
		require.NoError(t, entries.Decode(restored, value))
		require.Equal(t, original.count, restored.count)
		require.Equal(t, original.note, restored.note)
	}
}

func TestANewerValueIsNotCalledDamaged(t *testing.T) {
	err := entries.Decode(newCounter("c"), entries.Seal(3, []byte{5}))
	require.EqualError(t, err, `stored value "c" has format version 3, but this program reads up to 2`)
}

func TestEveryFlippedBitAndEveryCutIsDamage(t *testing.T) {
	value := sealed(&counter{count: 300, note: "note"})
	damaged := &entries.StateError{Name: "c"}
	for bit := range 8 * len(value) {
		flipped := slices.Clone(value)
		flipped[bit/8] ^= 1 << (bit % 8)
		require.Equal(t, damaged, entries.Decode(newCounter("c"), flipped))
	}
	for length := range len(value) {
		require.Equal(t, damaged, entries.Decode(newCounter("c"), value[:length]))
	}
	require.Equal(t, damaged, entries.Decode(newCounter("c"), entries.Seal(entries.Version1, []byte{5, 5})), "bytes are left over")
}

func TestNamesComeApartWhateverTheKeyHolds(t *testing.T) {
	require.Equal(t, "r:load:3:a:b:7", string(entries.AppendChildName(nil, entries.Round, "load", []byte("a:b"), []byte("7"))))
	texts := []string{"", ":", "3:a", "k:m:", "é"}
	for _, key := range texts {
		for _, child := range texts {
			kind, model, rest := entries.SplitName(string(entries.AppendChildName(nil, entries.Round, "m", []byte(key), []byte(child))))
			gotKey, gotChild, ok := entries.SplitChild(rest)
			require.True(t, ok)
			require.Equal(t, entries.Round, kind)
			require.Equal(t, []string{"m", key, child}, []string{model, gotKey, gotChild})
		}
	}
	require.Empty(t, entries.ModelOf("meta"))
}
