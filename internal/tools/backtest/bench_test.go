package backtest

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkBacktest gives the time for a million rows of 10 experts under mlpol, comparisons
// included, over that which encoding/csv and strconv take just to read them.
func BenchmarkBacktest(b *testing.B) {
	for _, c := range []struct {
		loss     string
		decimals int
	}{{"squared", 2}, {"squared", -1}, {"absolute", 2}} {
		b.Run(fmt.Sprintf("%s/decimals=%d", c.loss, c.decimals), func(b *testing.B) {
			text, options := millionRows(c.decimals), withRule("mlpol")
			options.Model.Loss = c.loss
			var plain, ours time.Duration
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				start := time.Now()
				readPlainly(text)
				plain += time.Since(start)
				b.StartTimer()
				start = time.Now()
				run(b, text, options)
				ours += time.Since(start)
			}
			b.ReportMetric(float64(ours)/float64(plain), "x-plain")
		})
	}
}

func millionRows(decimals int) string {
	text, random := []byte("time,outcome,a,b,c,d,e,f,g,h,i,j\n"), rand.New(rand.NewPCG(1, 2))
	for i := range 1_000_000 {
		text = strconv.AppendInt(text, int64(i), 10)
		outcome := 500 + 100*random.NormFloat64()
		for spread := range 11 {
			text = strconv.AppendFloat(append(text, ','), outcome+float64(spread)*random.NormFloat64(), 'f', decimals, 64)
		}
		text = append(text, '\n')
	}
	return string(text)
}

func readPlainly(text string) {
	rows := csv.NewReader(strings.NewReader(text))
	rows.ReuseRecord = true
	for row, err := rows.Read(); err == nil; row, err = rows.Read() {
		for _, cell := range row[1:] {
			_, _ = strconv.ParseFloat(cell, 64)
		}
	}
}
