package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weighvane/weighvane/internal/tools/backtest/trace"
)

func timelineOf(times string) *timeline {
	k := &trace.Key{}
	for i, time := range strings.Split(times, ";") {
		k.Points = append(k.Points, trace.Point{Round: i + 1, Time: time})
	}
	return newTimeline(k)
}

func TestAxisLabels(t *testing.T) {
	for times, want := range map[string]string{
		"2024-02-28;2024-02-29;2024-03-01":                    "Feb 28 2024|Feb 29 2024|Mar 1 2024",
		"20240228;20240229;20240301":                          "Feb 28 2024|Feb 29 2024|Mar 1 2024",
		"28/02/2024;29/02/2024;01/03/2024":                    "Feb 28 2024|Feb 29 2024|Mar 1 2024",
		"01/11/2023;01/12/2023;01/01/2024;01/02/2024":         "Nov 2023|Dec 2023|Jan 2024|Feb 2024",
		"2024-03-01T23:00:00+05:30;2024-03-02T00:00:00+05:30": "23:00 Mar 1|00:00 Mar 2",
		"2024-03-01":                       "Mar 1 2024",
		"1999.75;2000;2000.25":             "1999.75|2000|2000.25",
		"1700000000;1700000100;1700000200": "0|100|200",
		"2024-03-02;2024-03-01":            "1|2",
		"spring;summer":                    "1|2",
		";":                                "1|2",
	} {
		var labels []string
		for _, tick := range timelineOf(times).Ticks {
			labels = append(labels, strings.ReplaceAll(tick.Label, "\n", " "))
		}
		assert.Equal(t, want, strings.Join(labels, "|"), times)
	}
}

func TestGapsInTimeAreDrawnAndNamed(t *testing.T) {
	// Of ten days, the fourth to the eighth are missing.
	axis := timelineOf("2024-01-01;2024-01-02;2024-01-03;2024-01-09;2024-01-10")
	assert.Equal(t, "M300 0V1000H800V0z", axis.Gaps)
	assert.Contains(t, axis.Notes[0], "1 gap, ")
	assert.Contains(t, axis.Notes[0], "between 2024-01-03 and 2024-01-09")
	line := chart{levels: true, Series: []series{{values: []float64{1, 2, 3, 4, 5}}}}.draw(axis).Series[0]
	assert.Equal(t, 2, strings.Count(line.Path, "M"), "the line breaks at the gap")

	assert.Empty(t, timelineOf("2023-01;2023-02;2023-03;2023-04").Notes, "months differ in length")
}

func TestRoundsOfOneTimeShareItsWidth(t *testing.T) {
	assert.Equal(t, []strip{{0, 125, 250, false}, {250, 375, 500, false}, {500, 750, 1000, false}}, timelineOf("1;1;2").strips)
}
