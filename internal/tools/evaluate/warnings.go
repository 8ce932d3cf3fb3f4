package evaluate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

const (
	// fewRewards is the effective number of rewards below which estimates are mostly noise.
	fewRewards = 10
	// maxLookAlikes is how many groups of look-alike names a report lists.
	maxLookAlikes = 10
)

// costNames are names of columns in which less is better.
var costNames = []string{"cost", "loss", "latency", "error", "regret"}

// lookAlikes warns of arms whose names differ only in letter case, spaces, dashes or underscores.
// They are kept apart, since only the log's author knows whether they are one arm.
func (x *experiment) lookAlikes() []string {
	groups := map[string][]string{}
	for name := range x.arms {
		plain := plainName(name)
		groups[plain] = append(groups[plain], name)
	}
	var warnings []string
	for _, plain := range slices.Sorted(maps.Keys(groups)) {
		if names := groups[plain]; len(names) > 1 && len(warnings) < maxLookAlikes {
			slices.Sort(names)
			warnings = append(warnings, fmt.Sprintf("The arms %q look alike, but count as different arms. "+
				"If they are one arm, spell it one way: until then its figures and the even split's are wrong.", names))
		}
	}
	return warnings
}

func plainName(name string) string {
	name = strings.TrimSuffix(strings.TrimSpace(name), ".0")
	// A leading dash is a sign: the arms -5 and 5 do not look alike.
	sign := ""
	if strings.HasPrefix(name, "-") {
		sign = "-"
	}
	return sign + strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// armWarnings says how many of the arms' estimates cannot be relied on.
func armWarnings(arms []estimator, logged int) []string {
	thin, strays := 0, 0
	for i := range arms {
		if arms[i].scaled.Mean()*arms[i].scaled.Tosses() < fewRewards {
			thin++
		}
		if policy := arms[i].policy("", logged); policy.strays(logged) {
			strays++
		}
	}
	var warnings []string
	if thin > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"Too few rewards to rank %d of the %d arms: each has the equivalent of under %d.", thin, len(arms), fewRewards))
	}
	if strays > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"The probabilities do not match how often %d of the %d arms were chosen. If arms were not always on offer, "+
				"or hardly ever, prefer SNIPS; otherwise look for lost decisions or wrong probabilities.", strays, len(arms)))
	}
	return warnings
}

// warnings are those about how the log was read.
func (l *Log) warnings(x *experiment) []string {
	warnings := x.lookAlikes()
	if x.pinned {
		warnings = append(warnings, "Every decision was pinned or had a probability of 1, so the log is no experiment. "+
			"The arms were shown to different users, and their figures cannot be compared.")
	}
	if name := l.options.Reward; !l.options.Cost && slices.Contains(costNames, strings.ToLower(name)) {
		warnings = append(warnings, fmt.Sprintf("More of %q counts as better here. If less is better, use --cost in place of --reward.", name))
	}
	return warnings
}
