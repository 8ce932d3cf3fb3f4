package check

import (
	"fmt"
	"strings"
)

// Status says how much a Finding matters.
type Status string

// Only a failure makes the command fail.
const (
	OK      Status = "ok"
	Skipped Status = "skipped"
	Warning Status = "warning"
	Failure Status = "failure"
)

// Finding is the result of one check.
type Finding struct {
	// Check is what was looked at: settings, kafka, topics, partitioner, events, sources, store or state.
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Report is all that was found.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// findings collects the results of one check.
type findings struct {
	check string
	list  []Finding
}

func (f *findings) add(status Status, remedy, format string, args ...any) {
	f.list = append(f.list, Finding{f.check, status, fmt.Sprintf(format, args...), remedy})
}

// orOK returns what was found or, if that is nothing, one finding that all is well.
func (f *findings) orOK(format string, args ...any) []Finding {
	if len(f.list) == 0 {
		f.add(OK, "", format, args...)
	}
	return f.list
}

func newReport(all []Finding) *Report {
	r := &Report{Findings: all}
	r.OK = r.count(Failure) == 0
	return r
}

func (r *Report) count(status Status) (n int) {
	for _, finding := range r.Findings {
		if finding.Status == status {
			n++
		}
	}
	return n
}

// Err says how many checks failed, or is nil.
func (r *Report) Err() error {
	if r.OK {
		return nil
	}
	return fmt.Errorf("%d of %d checks failed", r.count(Failure), len(r.Findings))
}

func (r *Report) String() string {
	const indent = "\n                      "
	lines := make([]string, len(r.Findings))
	for i, f := range r.Findings {
		lines[i] = fmt.Sprintf("%-8s %-12s %s", f.Status, f.Check, strings.ReplaceAll(f.Detail, "\n", indent))
		if f.Remedy != "" {
			lines[i] += indent + "Remedy: " + f.Remedy
		}
	}
	return strings.Join(lines, "\n")
}
