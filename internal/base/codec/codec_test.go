package codec

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

type blob []byte

func (b blob) AppendBinary(dst []byte) ([]byte, error) { return append(dst, b...), nil }

// The bytes are spelled out, since stored state must stay readable.
var stored = []byte{
	0xac, 0x02, // 300
	0x05,                         // -3
	0x01,                         // true
	0, 0, 0, 0, 0, 0, 0xf8, 0x3f, // 1.5
	2, 1, 'a', 0, // "a", ""
	1, 0, 0, 0, 0, 0, 0, 0, 0x80, // a list of -0
}

func TestWriterGivesTheStoredForm(t *testing.T) {
	var w Writer
	w.Uint(300)
	w.Int(-3)
	w.Bool(true)
	w.Float(1.5)
	w.Texts([]string{"a", ""})
	w.List([]float64{math.Copysign(0, -1)})
	require.Equal(t, stored, []byte(w))
}

func readStored(data []byte) ([]any, error) {
	r := NewReader(data)
	values := []any{r.Uint(), r.Int(), r.Bool(), r.Float(), r.Texts(), r.List()}
	return values, r.Close()
}

func TestReaderTakesExactlyTheStoredForm(t *testing.T) {
	values, err := readStored(stored)
	require.NoError(t, err)
	require.Equal(t, []any{uint64(300), int64(-3), true, 1.5, []string{"a", ""}, []float64{0}}, values)
	for length := range stored {
		_, err = readStored(stored[:length])
		require.ErrorIs(t, err, ErrDamaged)
	}
	_, err = readStored(append(bytes.Clone(stored), 0))
	require.ErrorIs(t, err, ErrDamaged)
}

func TestALengthBeyondTheInputAllocatesNothing(t *testing.T) {
	var w Writer
	w.Uint(1 << 60)
	r := NewReader(w)
	require.Empty(t, r.List())
	require.True(t, r.Failed())
}

func TestNestedWritesWhatBytesWould(t *testing.T) {
	for _, length := range []int{0, 1, 127, 128, 20_000} {
		value := bytes.Repeat([]byte("xyz"), length)[:length]
		nested, plain := Writer{7}, Writer{7}
		nested.Nested(blob(value))
		plain.Bytes(value)
		require.Equal(t, plain, nested)
	}
}
