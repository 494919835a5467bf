package signaling

import (
	"bytes"
	"context"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/logging"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

const (
	logTail = 256 << 10

	maxJournals    = 5
	journalTimeout = 3 * time.Second
)

// collectLogs returns the ends of the logs that may explain a failure, by file name.
func collectLogs(ctx context.Context, s *session.Session, to Recipients, run *report.Run) map[string][]byte {
	files := journals(ctx, s, run)
	own := []string{s.Paths.Log(session.InitLog), s.Paths.Log(session.CommandLog), s.Paths.Log(session.HupLog)}
	for _, path := range append(own, s.Paths.UserDataLog()) {
		if tail, err := logging.Tail(path, logTail); err == nil {
			files[filepath.Base(path)] = tail
		}
	}
	// UserData that runs under set -x prints our own command line.
	_, presignedQuery, _ := strings.Cut(to.Target.Handle, "?")
	s.Redactor.Add(secret.NewValue(presignedQuery))
	s.RecallIn(string(bytes.Join(slices.Collect(maps.Values(files)), []byte("\n"))))
	for name, text := range files {
		files[name] = []byte(s.Redactor.Output(string(text)))
	}
	return files
}

// journals returns this boot's last systemd journal entries for the units that may have caused the failure, by file
// name.
func journals(ctx context.Context, s *session.Session, run *report.Run) map[string][]byte {
	files := map[string][]byte{}
	if !systemd.Booted() {
		return files
	}
	ctx, cancel := context.WithTimeout(ctx, journalTimeout)
	defer cancel()
	// Errors are ignored, because the report is still useful without journals.
	failed, _ := s.Runner.Query(ctx, "systemctl", "list-units", "--state=failed", "--plain", "--no-legend", "--full")
	_, _ = s.Runner.Query(ctx, "journalctl", "--sync")
	for _, unit := range suspects(run, failed) {
		text, _ := s.Runner.Query(ctx,
			"journalctl", "--boot", "--quiet", "--no-pager", "--output=short-iso", "--lines=200", "--unit="+unit)
		if text != "" {
			files["journal-"+url.PathEscape(unit)+".log"] = []byte(text[max(len(text)-logTail, 0):])
		}
	}
	return files
}

// suspects returns up to maxJournals units: those that the run failed at or waited for, and then those in failedUnits,
// which is systemctl's list.
func suspects(run *report.Run, failedUnits string) []string {
	var units []string
	add := func(name string) {
		name = strings.TrimSuffix(name, ".service")
		if name != "" && !slices.Contains(units, name) && len(units) < maxJournals {
			units = append(units, name)
		}
	}
	if step, _ := run.StoppedAt(); step.Section == "services" {
		add(step.Name)
	}
	for word := range strings.FieldsSeq(run.Error) {
		if name, isCheck := strings.CutPrefix(word, "unit:"); isCheck {
			add(strings.TrimRight(name, ":,;"))
		}
	}
	for line := range strings.Lines(failedUnits) {
		name, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		add(name)
	}
	return units
}
