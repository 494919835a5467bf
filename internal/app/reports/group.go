package reports

import (
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/state/report"
)

// Group is a set of failures at the same step with the same cause.
type Group struct {
	Step string `json:"step"`
	// Cause is the newest report's error, followed by the last line of its output.
	Cause string `json:"cause"`
	// Instances counts the distinct instances, since an instance may have several reports.
	Instances int `json:"instances"`
	// Reports has the newest first.
	Reports []Report `json:"reports"`
}

// incidental matches the parts of an error that differ between hosts with the same failure. It doesn't match exit
// statuses or HTTP statuses.
const incidental = `\b(i-[0-9a-f]+|ip(-\d+){4}|\d+(\.\d+){3})\b` + // hosts
	`|\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d([.,]\d+)?|\b(\d+(\.\d+)? ?(ms|h|m|s))+\b` + // times
	`|\b[0-9a-f]{8}[-0-9a-f]*\b|\d{4,}|\bpid \d+|\[\d+\]` // ids, ports and processes

// group groups reports by step and cause. It keeps their order, both within and among the groups.
func group(reports []Report) []Group {
	type key struct{ step, cause string }
	varying := regexp.MustCompile(incidental)
	groups := []Group{}
	index := map[key]int{}
	for _, r := range reports {
		g := Group{Step: stepOf(r.run), Cause: causeOf(r.run)}
		k := key{g.Step, varying.ReplaceAllString(g.Cause, "")}
		if _, known := index[k]; !known {
			index[k] = len(groups)
			groups = append(groups, g)
		}
		groups[index[k]].add(r)
	}
	return groups
}

func (g *Group) add(r Report) {
	if !slices.ContainsFunc(g.Reports, func(other Report) bool { return other.Instance == r.Instance }) {
		g.Instances++
	}
	g.Reports = append(g.Reports, r)
}

func stepOf(run *report.Run) string {
	if step, ok := run.StoppedAt(); ok {
		return step.String()
	}
	return "no known step"
}

func causeOf(run *report.Run) string {
	cause := run.Error
	if step, ok := run.StoppedAt(); ok {
		cause = strings.TrimPrefix(cause, step.String()+": ")
	}
	for _, line := range slices.Backward(run.Output) {
		if line = strings.TrimSpace(line); line != "" {
			return cause + "\n" + line
		}
	}
	return cause
}
