package backtest

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/tools/table"
)

// BenchmarkFrame runs ten million rows of a cross-validation frame, in Nixtla's order. It gives the
// time over that which encoding/csv and strconv take just to read them, and the most memory held.
func BenchmarkFrame(b *testing.B) {
	path := writeFrame(b, frameShape{keys: 10_000, cutoffs: 100, horizons: 10, experts: 5})
	for _, rule := range []string{"auto", "mlpol"} {
		b.Run(rule, func(b *testing.B) { measure(b, path, withRule(rule)) })
	}
}

// BenchmarkManyKeys has tables in which the learners, not the rows, take the time and the memory.
func BenchmarkManyKeys(b *testing.B) {
	for _, shape := range []frameShape{{keys: 200_000, cutoffs: 1, experts: 10}, {keys: 50, cutoffs: 2, experts: 500}} {
		path := writeFrame(b, shape)
		b.Run(fmt.Sprintf("keys=%d/experts=%d", shape.keys, shape.experts), func(b *testing.B) { measure(b, path, Options{}) })
	}
}

// frameShape with no horizons is a table without cutoffs.
type frameShape struct{ keys, cutoffs, horizons, experts int }

// writeFrame gives forecasts the eight digits of the 32-bit floats that Nixtla's libraries write.
func writeFrame(b *testing.B, shape frameShape) string {
	path := filepath.Join(b.TempDir(), "frame.csv")
	file, err := os.Create(path)
	require.NoError(b, err)
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	line := []byte("unique_id,ds,y")
	if shape.horizons > 0 {
		line = []byte("unique_id,ds,cutoff,y")
	}
	for expert := range shape.experts {
		line = fmt.Appendf(line, ",model%d", expert)
	}
	days, outcomes := make([]string, shape.cutoffs+shape.horizons+1), make([]float64, shape.cutoffs+shape.horizons+1)
	for day := range days {
		days[day] = time.Date(2020, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(",2006-01-02")
	}
	for key := range shape.keys {
		for day := range outcomes {
			outcomes[day] = 500 + 100*random.NormFloat64()
		}
		for cutoff := range shape.cutoffs {
			for day := cutoff + 1; day <= cutoff+max(shape.horizons, 1); day++ {
				line = append(strconv.AppendInt(append(line, "\ns"...), int64(key), 10), days[day]...)
				if shape.horizons > 0 {
					line = append(line, days[cutoff]...)
				}
				for spread := range 1 + shape.experts {
					line = strconv.AppendFloat(append(line, ','), outcomes[day]+float64(spread)*random.NormFloat64(), 'f', -1, 32)
				}
				_, _ = out.Write(line) // Flush returns the error
				line = line[:0]
			}
		}
	}
	require.NoError(b, out.Flush())
	require.NoError(b, file.Close())
	return path
}

func measure(b *testing.B, path string, options Options) {
	var plain, ours time.Duration
	var peak uint64
	for b.Loop() {
		b.StopTimer()
		start := time.Now()
		readFrame(b, path)
		plain += time.Since(start)
		b.StartTimer()
		in, err := table.Open(path, nil)
		require.NoError(b, err)
		peak = max(peak, peakMemory(func() {
			start = time.Now()
			_, err = Run(b.Context(), in, options)
			ours += time.Since(start)
		}))
		in.Close()
		require.NoError(b, err)
	}
	b.ReportMetric(float64(ours)/float64(plain), "x-plain")
	b.ReportMetric(float64(peak>>20), "peak-MiB")
}

func readFrame(b *testing.B, path string) {
	file, err := os.Open(path)
	require.NoError(b, err)
	defer file.Close()
	rows := csv.NewReader(bufio.NewReaderSize(file, 64<<10))
	rows.ReuseRecord = true
	header, err := rows.Read()
	require.NoError(b, err)
	first := slices.Index(header, "y")
	for row, err := rows.Read(); err == nil; row, err = rows.Read() {
		for _, cell := range row[first:] {
			_, _ = strconv.ParseFloat(cell, 64)
		}
	}
}

// peakMemory samples what the process holds of the system's memory during a call.
func peakMemory(call func()) (peak uint64) {
	debug.FreeOSMemory()
	done := make(chan struct{})
	go func() {
		defer close(done)
		call()
	}()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for {
		metrics.Read(samples)
		peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
		select {
		case <-done:
			return peak
		case <-time.After(20 * time.Millisecond):
		}
	}
}
