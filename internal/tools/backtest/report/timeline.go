package report

import (
	"fmt"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/weighvane/weighvane/internal/tools/backtest/trace"
)

const (
	// gapSteps is how many of the usual steps between two times make a gap. Months differ by less.
	gapSteps = 1.75
	// narrowestGap is the least width at which a gap is drawn.
	narrowestGap = side / 500
	// shadedGaps is how many gaps are shaded from top to bottom. More would hide the chart, and are marked at its foot.
	shadedGaps = 24
)

// timeline is the horizontal axis that a key's charts share.
type timeline struct {
	Ticks []tick
	// Gaps is the path that shades the gaps.
	Gaps  string
	Notes []string
	// strips has the part of the width that each point takes.
	strips []strip
}

type strip struct {
	left, middle, right float64
	// afterGap marks a strip that is parted from the one before by a gap wide enough to see.
	afterGap bool
}

func newTimeline(k *trace.Key) *timeline {
	t := &timeline{}
	read, timed := readTimes(k.Points)
	if !timed {
		for _, p := range k.Points {
			read.at = append(read.at, float64(p.Round))
		}
		t.Notes = append(t.Notes, "The axis counts rounds, since there are no times that can be read and are in order.")
	}
	at, step := read.at, read.step()
	if first := at[0]; !read.dates && max(-first, at[len(at)-1]) >= 1e6 && timed {
		// Such numbers are too long for a label.
		floats.AddConst(-first, at)
		t.Notes = append(t.Notes, "The axis counts time from "+timeText(k.Points[0].Time)+".")
	}
	s := scale{at[0] - step/2, at[len(at)-1] + step/2}
	if gaps := t.lay(at, step, s); len(gaps) > 0 {
		t.shade()
		t.Notes = append(t.Notes, gapNote(k, at, gaps))
	}
	if read.dates {
		t.Ticks = dateTicks(s, step)
	} else {
		t.Ticks = numberTicks(s, step)
	}
	return t
}

// lay gives each point its strip, and returns the points that follow a gap. Rounds with the same time share its width.
func (t *timeline) lay(at []float64, step float64, s scale) (gaps []int) {
	left, afterGap := 0.0, false
	for from := 0; from < len(at); {
		to := from + 1
		for to < len(at) && at[to] == at[from] {
			to++
		}
		right, next := float64(side), float64(side)
		if to < len(at) {
			right = s.place((at[from] + at[to]) / 2)
			next = right
			if at[to]-at[from] > gapSteps*step {
				gaps = append(gaps, to)
				right, next = s.place(at[from]+step/2), s.place(at[to]-step/2)
			}
		}
		width := (right - left) / float64(to-from)
		for i := range to - from {
			start := left + width*float64(i)
			t.strips = append(t.strips, strip{start, start + width/2, start + width, afterGap && i == 0})
		}
		afterGap = next-right >= narrowestGap
		from, left = to, next
	}
	return gaps
}

// shade draws the gaps. Where they are only marked at the foot, each strip reaches to the next.
func (t *timeline) shade() {
	var after []int
	for i, s := range t.strips {
		if s.afterGap {
			after = append(after, i)
		}
	}
	top := 0
	if len(after) > shadedGaps {
		top = side * 96 / 100
	}
	var path strings.Builder
	for _, i := range after {
		before, next := &t.strips[i-1], t.strips[i].left
		fmt.Fprintf(&path, "M%.0f %dV%dH%.0fV%dz", before.right, top, side, next, top)
		if top > 0 {
			before.right = next
		}
	}
	t.Gaps = path.String()
}

func gapNote(k *trace.Key, at []float64, gaps []int) string {
	longest := gaps[0]
	for _, i := range gaps {
		if at[i]-at[i-1] > at[longest]-at[longest-1] {
			longest = i
		}
	}
	return fmt.Sprintf("The times shown have %s, marked in grey where wide enough to see. The longest is between %s and %s.",
		counted(len(gaps), "gap"), timeText(k.Points[longest-1].Time), timeText(k.Points[longest].Time))
}
