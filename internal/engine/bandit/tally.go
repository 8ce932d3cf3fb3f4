package bandit

import "slices"

// heaviestTrial caps a trial's weight in the report, as a multiple of its weight under an even
// split, so that one absurd probability cannot drown all the other trials.
const heaviestTrial = 1000

// tally holds the sums behind a Report. It never forgets.
type tally struct {
	// gain covers the trials whose arm was live when they were counted.
	gain     GainSums
	arms     []armTally
	controls []int // the present control arm, then the one before
}

type armTally struct {
	trials           int64
	reward           float64
	rate             WeightedMean
	excess, variance float64      // of the arm's trials over those its probabilities promised
	missedTrials     bool         // some trial did not offer the arm
	against          []comparison // with each of the controls
}

// add counts a trial, and returns its part of the gain. The first live arms are not retired, and it
// offered so many of them.
func (s *tally) add(t *Trial, live, offered int) GainSums {
	heaviest := heaviestTrial * float64(offered)
	weight := min(1/t.P, heaviest)
	arm := &s.arms[t.Arm]
	arm.trials++
	arm.reward += t.Reward
	arm.rate.Add(weight, t.Reward)
	s.compare(t, live, weight, 1/heaviest)
	if t.Arm >= live {
		return GainSums{}
	}
	if t.Offered != nil {
		s.checkRatio(t, live)
	}
	gain := gainOf(t, 1-weight*t.liveShare(live)/float64(offered))
	s.gain.Add(gain)
	return gain
}

// checkRatio adds a trial to the sums behind the sample-ratio warning. Trials of an arm that is no
// longer live may never arrive, so the others' counts are judged against their shares of what remains.
func (s *tally) checkRatio(t *Trial, live int) {
	remaining, offers := leastShare, t.Offered[:min(len(t.Offered), live)]
	for _, p := range offers {
		remaining += p
	}
	s.arms[t.Arm].excess++
	for i, p := range offers {
		p /= remaining
		s.arms[i].excess -= p
		s.arms[i].variance += float64(p * (1 - p))
	}
}

// move takes an arm from one place and puts it in another.
func (s *tally) move(from, to int) {
	arm := s.arms[from]
	s.arms = slices.Insert(slices.Delete(s.arms, from, from+1), to, arm)
	for slot, control := range s.controls {
		switch {
		case control == from:
			s.controls[slot] = to
		case from < control && control <= to:
			s.controls[slot]--
		case to <= control && control < from:
			s.controls[slot]++
		}
	}
}

// dropLast deletes the last arm. If it was the only control, the first arm takes over.
func (s *tally) dropLast() {
	last := len(s.arms) - 1
	s.arms = s.arms[:last]
	if slot := slices.Index(s.controls, last); slot >= 0 {
		s.controls = slices.Delete(s.controls, slot, slot+1)
		for i := range s.arms {
			s.arms[i].against = slices.Delete(s.arms[i].against, slot, slot+1)
		}
	}
	if len(s.controls) == 0 && last > 0 {
		s.setControl(0)
	}
}
