package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// goResults holds the samples of Go benchmarks, by name and unit: "Round/mlpol/10 rounds/s".
type goResults struct {
	*lab
	samples map[string][]float64
}

var resultLine = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.*)$`)

// goBench runs a package's benchmarks. Each of them alternates with its baseline by itself.
func (l *lab) goBench(pkg, pattern, benchtime string) (goResults, error) {
	command := exec.CommandContext(l.ctx, "go", "test", "-run=^$", "-bench="+pattern, "-benchtime="+benchtime,
		"-count="+strconv.Itoa(l.fewerRepeats()), "github.com/weighvane/weighvane/"+pkg)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return goResults{}, fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	r := goResults{l, map[string][]float64{}}
	for _, line := range resultLine.FindAllStringSubmatch(string(output), -1) {
		for fields := strings.Fields(line[2]); len(fields) >= 2; fields = fields[2:] {
			value, err := strconv.ParseFloat(fields[0], 64)
			if err != nil {
				return r, err
			}
			name := line[1] + " " + fields[1]
			r.samples[name] = append(r.samples[name], value)
		}
	}
	return r, nil
}

// get returns a median. A result that is missing fails the lab.
func (r goResults) get(format string, args ...any) float64 {
	name := fmt.Sprintf(format, args...)
	if r.samples[name] == nil {
		r.fail(fmt.Errorf("no benchmark reported %q", name))
		return 0
	}
	return median(r.samples[name], itself)
}

func rules(l *lab) error {
	r, err := l.goBench("aggregator", "HedgeAgainstPlainLoop|AutoRound|Round/^(hedge|adahedge|mlpol)$", fmt.Sprint(200/l.shrink+1, "ms"))
	if err != nil {
		return err
	}
	for _, c := range []struct{ experts, least int }{{8, 3}, {64, 5}, {1024, 5}} {
		const name = "HedgeAgainstPlainLoop/%d %s"
		times, allocations := r.get(name, c.experts, "times-faster"), r.get(name, c.experts, "allocs/op")
		report(numbers.Sprintf("One Hedge round, %d experts", c.experts),
			want(fmt.Sprintf("%d times a `math.Exp` loop", c.least), times >= float64(c.least) && allocations == 0),
			"%.1f times: %.0f ns, %.0f allocations", times, r.get(name, c.experts, "ns/round"), allocations)
	}
	for _, experts := range []int{8, 64, 1024} {
		const name = "AutoRound/%d %s"
		hedges := r.get(name, experts, "fixed-hedges")
		report(numbers.Sprintf("One `auto` round, %d experts", experts), want("20 such Hedge rounds", hedges <= 20),
			"%.1f: %.0f ns, or %.1f self-tuned Hedge rounds", hedges, r.get(name, experts, "ns/op"), r.get(name, experts, "tuned-hedges"))
	}
	for _, experts := range []int{10, 100, 1000} {
		rate := func(rule string) float64 { return r.get("Round/%s/%d rounds/s", rule, experts) }
		report(numbers.Sprintf("Rounds a second, %d experts", experts), goal{},
			"ML-Poly %.0f; Hedge %.0f, or self-tuned %.0f", rate("mlpol"), rate("hedge"), rate("adahedge"))
	}
	return nil
}

func warmKey(l *lab) error {
	r, err := l.goBench("internal/service/pipeline", "WarmKey", "500ms")
	if err != nil {
		return err
	}
	for _, c := range []struct{ name, settings string }{{"hedge", "`hedge`, `publish: []`"}, {"auto", "default settings"}} {
		const name = "WarmKey/%s %s"
		times, allocations := r.get(name, c.name, "times-faster"), r.get(name, c.name, "allocs/event")
		report("Decode, learn and encode, "+c.settings, want("3 times `encoding/json`; no allocation", times >= 3 && allocations == 0),
			"%.1f times: %.0f ns, %.0f allocations", times, r.get(name, c.name, "ns/event"), allocations)
	}
	if r, err = l.goBench("internal/engine", "OpenRounds|OpenDecisions", "300x"); err != nil {
		return err
	}
	for _, c := range []struct{ name, work string }{
		{"OpenRounds", "100,000 open rounds against 10"}, {"OpenDecisions", "A million open decisions against 1,000"},
	} {
		times := r.get("%s many/few", c.name)
		report(c.work, want("twice the time", times <= 2), "%.1f times: %.0f ns a round", times, r.get("%s ns/round", c.name))
	}
	return nil
}

func backtest(l *lab) error {
	r, err := l.goBench("internal/tools/backtest", "Backtest/squared", "1x")
	if err != nil {
		return err
	}
	for _, c := range []struct{ decimals, work string }{{"2", "2 decimals"}, {"-1", "17 digits"}} {
		const name = "Backtest/squared/decimals=%s %s"
		times := r.get(name, c.decimals, "x-plain")
		report("`backtest`, a million rows, "+c.work, want("twice the time to read them", times <= 2),
			"%.1f times: %.2f s", times, r.get(name, c.decimals, "ns/op")/1e9)
	}
	return nil
}
