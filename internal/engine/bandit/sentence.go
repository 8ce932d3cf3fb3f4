package bandit

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Wording is what a report needs to put its verdict in the user's terms.
type Wording struct {
	// Names has one name for each of the report's arms.
	Names []string
	// Span is the width of the rewards' range, or 0 if they are conversions.
	Span float64
	// SecondsPerTrial is the test's pace so far, or 0 if that is not known.
	SecondsPerTrial float64
}

// Sentence returns the verdict as one sentence.
func (r *Report) Sentence(w Wording) string {
	v := r.Verdict
	leader, control, lift := w.Names[v.Leader], w.Names[r.Control], r.Arms[v.Rival].Lift
	ship := "Ship " + leader
	if r.Context != nil {
		ship += " if everyone is to get one arm"
	}
	switch {
	case v.Finding == Untrusted:
		return "Do not ship yet: the arms' trials do not match their probabilities, so find out why before you trust the results."
	case v.Finding == Ship && v.Leader == r.Control:
		return fmt.Sprintf("%s: it beats every other arm by at least %s.", ship, w.difference(-lift.High))
	case v.Finding == Ship:
		return fmt.Sprintf("%s: it beats %s by %s.", ship, control, w.interval(lift))
	case v.Finding == Alone:
		return fmt.Sprintf("The test is over: only %s is left, and it was not proved the best.", leader)
	case v.Finding == Alike && len(r.Arms) == 2:
		return fmt.Sprintf("The arms are within %s of each other: keep either, unless a smaller difference matters.", w.difference(v.Margin))
	case v.Finding == Alike:
		return fmt.Sprintf("The arms are within %s of %s, or worse: keep %[2]s, unless a smaller difference matters.", w.difference(v.Margin), control)
	case v.MoreTrials == 0:
		return "Keep going: nothing is proved, and there are too few results to say how long it will take."
	case math.IsInf(v.MoreTrials, 1):
		return "Keep going, and raise the floor: nothing is proved, and some arm gets too little traffic to be measured."
	}
	return fmt.Sprintf("Keep going for about %s: %s leads, but nothing is proved.", w.length(v.MoreTrials), leader)
}

// number writes a difference of scaled rewards in the user's unit, to two digits.
func (w Wording) number(scaled float64) string {
	if w.Span == 0 {
		return twoDigits(100 * scaled)
	}
	return twoDigits(w.Span * scaled)
}

func (w Wording) difference(scaled float64) string {
	switch number := w.number(scaled); {
	case w.Span != 0:
		return number + " per trial"
	case number == "1":
		return "1 percentage point"
	default:
		return number + " percentage points"
	}
}

func (w Wording) interval(lift Lift) string {
	return fmt.Sprintf("%s (%s to %s)", w.difference(lift.Value), w.number(lift.Low), w.number(lift.High))
}

func (w Wording) length(trials float64) string {
	text := twoDigits(math.Ceil(trials)) + " more trials"
	if w.SecondsPerTrial == 0 {
		return text
	}
	unit, name := time.Minute, "minutes"
	switch seconds := trials * w.SecondsPerTrial; {
	case seconds >= 48*time.Hour.Seconds():
		unit, name = 24*time.Hour, "days"
	case seconds >= 2*time.Hour.Seconds():
		unit, name = time.Hour, "hours"
	}
	return fmt.Sprintf("%s (%s %s at this pace)", text, twoDigits(max(2, math.Round(trials*w.SecondsPerTrial/unit.Seconds()))), name)
}

// twoDigits rounds to two significant digits, and groups the thousands.
func twoDigits(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 1, 64), 64) // it reads its own output
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	if rounded >= 1000 {
		for at := len(text) - 3; at > 0; at -= 3 {
			text = text[:at] + "," + text[at:]
		}
	}
	return text
}
