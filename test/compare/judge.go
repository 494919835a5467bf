package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// verdict is how two hosts compare after a case. Only an unexplained difference fails the comparison.
type verdict struct{ kind, detail string }

const unexplained = "unexplained"

// judge compares run after run, for as long as the hosts stay alike.
func judge(c Case, ours, theirs Result) verdict {
	var failed, backupsDiffer bool
	for i, our := range ours.Outcomes {
		their := theirs.Outcomes[i]
		onlyOurs := missingFrom(their.Host, our.Host)
		onlyTheirs := missingFrom(our.Host, their.Host)
		different := slices.Concat(onlyOurs, onlyTheirs)
		alike := all(different, backup.MatchString) && count(our.Host, "old") >= count(their.Host, "old")
		if alike && our.Status == their.Status {
			failed = failed || our.Status != 0
			backupsDiffer = backupsDiffer || len(different) > 0
			continue
		}
		if reason := explain(c, our, their); reason != "" {
			return verdict{kind: "listed: " + reason}
		}
		return verdict{unexplained, fmt.Sprintf("after run %d\n%s\n%s",
			i+1, describe("ours", our, onlyOurs), describe("theirs", their, onlyTheirs))}
	}
	switch {
	case failed:
		return verdict{kind: "alike: both fail"}
	case backupsDiffer:
		return verdict{kind: "alike, but for backups"}
	}
	return verdict{kind: "alike"}
}

func describe(whose string, o Outcome, lines []string) string {
	return fmt.Sprintf("  %s: status %d %q\n    %s", whose, o.Status, o.Said, strings.Join(lines, "\n    "))
}

var (
	backup         = regexp.MustCompile(`^file "[^"]*\.bak\d*["/]`)
	danglingTarget = regexp.MustCompile(`^file "` + dir + `/([^"]*nowhere|[^"]+/target)"`)
	backupInTheWay = regexp.MustCompile(`Is a directory: .*\.bak2`)
	linkInTheWay   = regexp.MustCompile(`File exists: '.*' -> '`)
)

func all(lines []string, is func(string) bool) bool {
	return !slices.ContainsFunc(lines, func(line string) bool { return !is(line) })
}

// count counts the files in a snapshot that have the given content.
func count(host []string, content string) int {
	return strings.Count(strings.Join(host, "\n")+"\n", fmt.Sprintf(" %q\n", content))
}

// explain returns the difference in docs/reference/differences.md that accounts for two outcomes, if one does.
func explain(c Case, our, their Outcome) string {
	weSaid := func(text string) bool { return strings.Contains(our.Said, text) }
	theySaid := func(text string) bool { return strings.Contains(their.Said, text) }
	relativeLink := c.mentions(`"content":"target"`)
	switch bothFail := our.Status != 0 && their.Status != 0; {
	case our.Status != 0 && their.Status == 0:
		return "" // what boots with theirs must boot with ours
	case bothFail && weSaid("is not valid, so nothing was changed"):
		return "invalid metadata changes nothing"
	case bothFail && weSaid("cannot unpack"):
		return "a refused archive changes nothing"
	case bothFail && weSaid(`" does not exist`):
		return "a file isn't written if its owner doesn't exist"
	case theySaid("int() can't convert non-string"), theySaid("int() with base 8: ''"):
		return "a mode may be a number, or empty"
	case theySaid("File specified without source or content"):
		return `"" is content`
	case theySaid("a bytes-like object is required"):
		return "content that isn't text is JSON, whatever its encoding"
	case theySaid("No such file or directory") && relativeLink:
		return "a link's target need not exist"
	case backupInTheWay.MatchString(their.Said):
		return "a backup may be a directory"
	case slices.ContainsFunc(missingFrom(our.Host, their.Host), danglingTarget.MatchString),
		linkInTheWay.MatchString(their.Said) && c.mentions("ln -s nowhere"):
		return "a dangling link at the path is replaced"
	case c.mentions("ln target") && count(our.Host, "target\n") > 0 && count(their.Host, "target\n") == 0:
		return "an archive doesn't write through a hard link"
	}
	return ""
}
