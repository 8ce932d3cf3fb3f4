package timeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/engine"
	"github.com/weighvane/weighvane/internal/tools/table"
)

// transcript writes a predict as its first forecast and horizon (10@1), and an outcome as =5.
type transcript struct{ words, ids []string }

func (s *transcript) Forecast(_ *Row, event *engine.Event) error {
	if event == nil {
		s.words = append(s.words, "-")
		return nil
	}
	s.words, s.ids = append(s.words, fmt.Sprintf("%v@%d", event.Advice[0].Number, event.Horizon)), append(s.ids, string(event.ID))
	if event.Type == engine.OutcomeEvent {
		return s.Outcome(nil, 0, event)
	}
	return nil
}

func (s *transcript) Outcome(_ []int, _ int, event *engine.Event) error {
	if event != nil {
		s.words = append(s.words, fmt.Sprint("=", event.Value.Number))
	}
	return nil
}

// open takes a table with spaces between its rows.
func open(t *testing.T, rows string, timing Timing, ignore ...string) (*Timeline, error) {
	t.Helper()
	in, err := table.Open("-", strings.NewReader(strings.NewReplacer(" ", "\n", "~", " ").Replace(rows)))
	require.NoError(t, err)
	t.Cleanup(in.Close)
	source, err := table.NewForecasts(in, table.ForecastOptions{Ignore: ignore})
	require.NoError(t, err)
	return New(source, Options{Timing: timing})
}

func transcribe(t *testing.T, line *Timeline) (*transcript, error) {
	t.Helper()
	var s transcript
	for part, err := range line.Parts(t.Context()) {
		if err == nil {
			err = part(&s)
		}
		if err != nil {
			return nil, err
		}
	}
	return &s, nil
}

func TestOrderOfEvents(t *testing.T) {
	const plain = "outcome,a 1,10 2,20 3,30 4,40 5,50"
	for name, c := range map[string]struct {
		rows   string
		timing Timing
		want   string
	}{
		"plain":            {"outcome,a 1,10 ,20 3,30", Timing{}, "10@0 =1 20@0 30@0 =3"},
		"delay":            {plain, Timing{Delay: 2}, "10@0 20@0 30@0 =1 40@0 =2 50@0 =3 =4 =5"},
		"blocks":           {plain, Timing{Block: 2}, "10@1 20@2 =1 =2 30@1 40@2 =3 =4 50@1 =5"},
		"delayed blocks":   {plain, Timing{Block: 2, Delay: 1}, "10@1 20@2 30@1 40@2 =1 =2 50@1 =3 =4 =5"},
		"blocks of a key":  {"key,outcome,a x,1,10 y,2,20 x,3,30", Timing{Block: 2}, "10@1 30@2 =1 =3 20@1 =2"},
		"cutoffs":          {"cutoff,time,y,a 1,3,3,40 0,2,2,20 1,2,2,30 0,1,1,10", Timing{}, "10@1 20@2 =1 30@1 40@2 =2 =3"},
		"delayed cutoffs":  {"cutoff,time,y,a 0,1,1,10 1,2,2,20 2,3,3,30", Timing{Delay: 1}, "10@1 20@1 =1 30@1 =2 =3"},
		"one row tells":    {"cutoff,time,horizon,y,a 0,2,2,2,10 1,2,1,,20", Timing{}, "10@2 20@1 =2"},
		"horizon 0":        {"cutoff,time,horizon,y,a 0,1,1,1,10 1,1,0,1,20 1,2,1,2,30 2,2,0,2,40", Timing{}, "10@1 20@0 30@1 =1 40@0 =2"},
		"horizon below 0":  {"cutoff,time,horizon,y,a 1,0,-1,9,10 1,2,1,2,20", Timing{}, "- 20@1 =2"},
		"horizons alone":   {"time,horizon,y,a 1,1,1,10 1,2,1,20 2,1,2,30 2,2,2,40", Timing{}, "20@2 10@1 40@2 =1 30@1 =2"},
		"no times":         {"cutoff,y,a 0,1,10 0,2,20 1,3,30", Timing{}, "10@1 20@2 =1 30@1 =2 =3"},
		"days first":       {"cutoff,time,y,a 01/02/2025,02/02/2025,2,20 31/01/2025,01/02/2025,1,10", Timing{}, "10@1 =1 20@1 =2"},
		"times with zones": {"cutoff,time,y,a 2025-01-01T00:00Z,2025-01-01T23:00-05:00,1,10 2025-01-02T00:00Z,2025-01-03T00:00Z,2,20", Timing{}, "10@1 20@1 =1 =2"},
	} {
		line, err := open(t, c.rows, c.timing)
		require.NoError(t, err, name)
		got, err := transcribe(t, line)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, strings.Join(got.words, " "), name)
		for _, warning := range line.Warnings() {
			assert.Contains(t, warning, "none used learned weights", name)
		}
	}
}

func TestRoundsHaveTheirTimeForAnID(t *testing.T) {
	line, err := open(t, "time,outcome,a 01:00,1,10 02:00,2,20 02:00,3,30", Timing{Block: 3})
	require.NoError(t, err)
	got, err := transcribe(t, line)
	require.NoError(t, err)
	assert.Equal(t, []string{"01:00", "02:00"}, got.ids[:2])
	assert.NotEqual(t, "02:00", got.ids[2], "the hour that comes twice is another round")
}

func TestWarningsOfAFalseAssumption(t *testing.T) {
	for _, c := range []struct{ rows, ignore, want string }{
		{"time,y,a 1,1,2 1,1,2 1,1,2", "", "--delay 2"},
		{"time,key,y,a 1,x,1,2 2,x,1,2 1,x,1,2", "", `the time "1" repeats within a key, on lines 2 and 4`},
		{"time,y,a 20/02/2025,1,2 19/02/2025,1,2", "", "oldest first"},
		{"time,y,a 2/1/2025,1,2 1/31/2025,1,2", "", "oldest first"},
		{"time,y,a 1~Mar~2025,1,2 28~Feb~2025,1,2", "", "oldest first"},
		{"time,y,a 2025Q1,1,2 2024Q4,1,2", "", "oldest first"},
		{"y,a,day 1,2,2025-02-01 1,2,2025-01-01", "day", "oldest first"},
		{"time,issued,y,a 2,1,1,2 3,2,1,2", "issued", "--cutoff-column issued"},
		{"time,cutoff,y,a 2000,1,1,2 3000,2,1,2", "", "none used learned weights"},
		{"time,cutoff,y,a 1,2,1,2", "", "before its cutoff"},
		{"time,cutoff,horizon,y,a 2,0,2,1,2 2,1,1,7,2", "", "another outcome"},
	} {
		line, err := open(t, c.rows, Timing{}, strings.Fields(c.ignore)...)
		require.NoError(t, err)
		_, err = transcribe(t, line)
		require.NoError(t, err)
		assert.Contains(t, strings.Join(line.Warnings(), "\n"), c.want, c.rows)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		rows   string
		timing Timing
		want   string
	}{
		{"y,a 1,2", Timing{Block: 1001}, "block: must be from 1 to 1000"},
		{"cutoff,y,a 1,1,2", Timing{Block: 2}, "cutoffs already say"},
		{"cutoff,time,y,a 0,1,1,2 0,1,1,3", Timing{}, "line 3 repeats the forecast of line 2"},
		{"cutoff,time,y,a 0,1,1,2 0,soon,1,3", Timing{}, `line 3: "soon" cannot be read as a time`},
		{"cutoff,time,y,a 0,1,1,2 ,2,1,3", Timing{}, "line 3: the row's time or cutoff is empty"},
		{"cutoff,time,y,a 0,2025-01-01,1,2", Timing{}, "cannot be compared"},
		{"cutoff,time,y,a 01/02/2025,02/01/2025,1,2", Timing{}, "the day or the month first"},
	} {
		line, err := open(t, c.rows, c.timing)
		if err == nil {
			_, err = transcribe(t, line)
		}
		assert.ErrorContains(t, err, c.want)
	}
}

func TestOnlyATableInOrderOfKeysMayExceedMemory(t *testing.T) {
	const keys, cutoffs = 50, 10
	byKey, byCutoff := "key,cutoff,time,y,a", "key,cutoff,time,y,a"
	for i := range keys * cutoffs {
		byKey += fmt.Sprintf(" k%d,%d,%d,1,2", i/cutoffs, i%cutoffs, i%cutoffs+1)
		byCutoff += fmt.Sprintf(" k%d,%d,%d,1,2", i%keys, i/keys, i/keys+1)
	}
	limited := func(rows string) (*transcript, error) {
		line, err := open(t, rows, Timing{})
		require.NoError(t, err)
		line.streamBytes, line.maxBytes, line.partRows = 3000, 12_000, 25
		return transcribe(t, line)
	}
	got, err := limited(byKey)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("2@1=1", keys*cutoffs), strings.Join(got.words, ""))
	_, err = limited(byCutoff)
	assert.ErrorContains(t, err, "sort the table by key")
	_, err = limited(byKey + " k0,20,21,1,2")
	assert.ErrorContains(t, err, `line 502: the key "k0" comes again`)
}

func TestShortKeysComeInPartsWithTheSameEvents(t *testing.T) {
	const rows = "key,outcome,a x,1,10 y,2,20 z,3,30 x,4,40 z,5,50"
	for streamBytes, want := range map[int]string{
		1000: "10@0 20@0 40@0 =1 =4 =2 30@0 50@0 =3 =5",
		200:  "10@0 20@0 30@0 40@0 =1 50@0 =3 =4 =2 =5",
	} {
		line, err := open(t, rows, Timing{Delay: 1})
		require.NoError(t, err)
		line.SplitKeys, line.partKeys, line.streamBytes = true, 2, streamBytes
		got, err := transcribe(t, line)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(got.words, " "))
	}
}
