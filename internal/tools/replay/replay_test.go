package replay_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/service/admin"
	"github.com/weighvane/weighvane/internal/service/pipeline"
	"github.com/weighvane/weighvane/internal/tools/replay"
	"github.com/weighvane/weighvane/stream"
)

var (
	models = model.Models{"m": {Kind: model.Series, Experts: map[string]model.Expert{"last": {Kind: "last"}}, Publish: &[]string{}}}
	single = replay.Layout{Partitions: 1, Partitioner: stream.Murmur2}
)

func prediction(id, value string) string {
	return `{"type":"prediction","model":"m","key":"","id":"#` + id + `","value":` + value + "}\n"
}

func run(t *testing.T, input string) string {
	var output strings.Builder
	require.NoError(t, replay.Run(models, strings.NewReader(input), &output))
	return output.String()
}

func dump(t require.TestingT, layout replay.Layout, records ...stream.Record) string {
	var text strings.Builder
	for i := range records {
		require.NoError(t, replay.WriteRecord(json.NewEncoder(&text), &records[i], layout))
	}
	return text.String()
}

func TestBlankLinesAndLineEndsChangeNothing(t *testing.T) {
	assert.Equal(t, prediction("1", "5")+prediction("2", "6"), run(t, "\r\n 5\r\n\t\n\ufeff6"))
	assert.Empty(t, run(t, "\n"))
}

func TestAnOverlongLineIsRejected(t *testing.T) {
	outputs := run(t, strings.Repeat("x", 17<<20)+"\n5\n")
	assert.True(t, strings.HasPrefix(outputs, `{"type":"rejected","reason":"too_large"`))
	assert.True(t, strings.HasSuffix(outputs, "}\n"+prediction("1", "5")))
	assert.Equal(t, 2, strings.Count(outputs, "\n"))
}

func TestOutputComesWhenTheInputPauses(t *testing.T) {
	input, producer := io.Pipe()
	consumer, output := io.Pipe()
	go func() { output.CloseWithError(replay.Run(models, input, output)) }()
	defer producer.Close()
	answers := bufio.NewReader(consumer)
	for _, step := range [][2]string{{"5\n\n6", prediction("1", "5")}, {"7\n", prediction("2", "67")}} {
		_, err := io.WriteString(producer, step[0])
		require.NoError(t, err)
		answer, err := answers.ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, step[1], answer)
	}
}

func TestRecordsComeBackExactly(t *testing.T) {
	data := rapid.OneOf(rapid.Just[[]byte](nil), rapid.SliceOf(rapid.Byte()), rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) }))
	rapid.Check(t, func(t *rapid.T) {
		record := stream.Record{Partition: 2, Offset: rapid.Int64Min(0).Draw(t, "offset"), Key: data.Draw(t, "key"), Value: data.Draw(t, "value")}
		if rapid.Bool().Draw(t, "stamped") {
			record.Time, record.Headers = time.UnixMilli(rapid.Int64().Draw(t, "time")), []stream.Header{pipeline.Stamp(7, 8)}
		}
		layout := replay.Layout{Partitions: 3, Partitioner: stream.CRC32}
		line := []byte(dump(t, layout, record))
		require.Equal(t, 1, bytes.Count(line, []byte("\n")))
		require.True(t, replay.IsRecord(line))
		read, readLayout, err := replay.ReadRecord(line)
		require.NoError(t, err)
		require.Equal(t, record, read)
		require.Equal(t, layout, readLayout)
	})
}

func TestRetriedWritesAndOverlappingDumpsCountOnce(t *testing.T) {
	stamp := []stream.Header{pipeline.Stamp(1, 1)}
	records := dump(t, single,
		stream.Record{Offset: 0, Value: []byte("5"), Headers: stamp},
		stream.Record{Offset: 1, Value: []byte("5"), Headers: stamp},
		stream.Record{Offset: 2, Value: []byte("6")})
	assert.Equal(t, prediction("1", "5")+prediction("2", "6"), run(t, records+records))
}

func TestADamagedDumpNamesItsLine(t *testing.T) {
	first := dump(t, single, stream.Record{Value: []byte("5")})
	for rest, complaint := range map[string]string{
		`{"value":6}`: "line 2: a plain event follows records",
		first[:40]:    "line 2: not a whole record",
		dump(t, single, stream.Record{Partition: 1}): "line 2: partition 1 is not one of",
	} {
		var output strings.Builder
		assert.ErrorContains(t, replay.Run(models, strings.NewReader(first+rest), &output), complaint)
		assert.Equal(t, prediction("1", "5"), output.String())
	}
}

func TestRecordsNeedNoOffsetOrLayout(t *testing.T) {
	input := `{"type":"record","partition":0,"event":"5"}` + "\n" + `{"type":"record","partition":0,"event":"6"}`
	assert.Equal(t, prediction("1", "5")+prediction("2", "6"), run(t, input))
}

func TestAChangeOfSettingsThatWasRefusedIsNotFollowed(t *testing.T) {
	request := admin.Record{Type: admin.ChangeSettings, At: 7, Changes: admin.Changes{"m": {From: admin.Lookup(models, "m")}}}
	refusal := admin.Record{Type: admin.SettingsRefused, At: 7, Since: 2}
	records := []stream.Record{{Value: []byte("5")}, request.Encode("g"), {Value: []byte("6")}, refusal.Encode("g")}
	for i := range records {
		records[i].Offset = int64(i)
	}
	assert.Equal(t, prediction("1", "5")+prediction("2", "6"), run(t, dump(t, single, records...)))
}
