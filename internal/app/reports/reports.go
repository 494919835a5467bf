// Package reports implements cfn-bootstrap reports: it reads the failure reports that --report-to has uploaded, and
// groups them by step and cause.
package reports

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/text/textfile"
)

// TimeLayout is the format of the time that names a report's folder.
const TimeLayout = "20060102T150405Z"

// RecoveredName is the file that a host adds to its last report, once a later run has succeeded.
const RecoveredName = "recovered"

const parallel = 16

// Query says which reports to read.
type Query struct {
	// Location is a folder, or s3://bucket/prefix.
	Location string
	// Instance limits the query to one instance's reports. Empty means all instances.
	Instance string
	// Limit is the most reports to read, starting with the newest.
	Limit int
}

// Summary is what the reports say.
type Summary struct {
	// Found counts the reports, and Read those that are in Groups or Recovered.
	Found int `json:"found"`
	Read  int `json:"read"`
	// Unreadable holds an error message for each report within the limit that could not be read.
	Unreadable []string `json:"unreadable,omitempty"`
	// Groups is sorted so that the group with the newest report comes first.
	Groups []Group `json:"groups"`
	// Recovered holds the reports of hosts on which a later run succeeded. They are not in Groups.
	Recovered []Report `json:"recovered"`
	// Newest is the newest report in Groups, or with Query.Instance the newest of all. It is nil if there is none.
	Newest *Detail `json:"newest,omitempty"`
}

// Report names one report.
type Report struct {
	Location string    `json:"location"`
	Instance string    `json:"instance"`
	Time     time.Time `json:"time"`

	// folder is the report's place in its store.
	folder string
	run    *report.Run
}

// Detail is a report in full.
type Detail struct {
	Report
	Run  *report.Run       `json:"run"`
	Logs map[string]string `json:"logs"`
}

// Summarize reads and groups the reports that q selects. A damaged report is listed in Unreadable, and is not an error.
func Summarize(ctx context.Context, s *session.Session, q Query) (Summary, error) {
	st, err := open(ctx, s, q.Location)
	if err != nil {
		return Summary{}, err
	}
	found := st.find(q.Instance)
	summary := Summary{Found: len(found)}
	found = found[:min(len(found), q.Limit)]
	errs := make([]error, len(found))
	var readers errgroup.Group
	readers.SetLimit(parallel)
	for i := range found {
		readers.Go(func() error {
			errs[i] = st.readRecord(ctx, &found[i])
			return context.Cause(ctx)
		})
	}
	if err := readers.Wait(); err != nil {
		return Summary{}, err
	}
	var read []Report
	for i, err := range errs {
		if err != nil {
			summary.Unreadable = append(summary.Unreadable, err.Error())
		} else if found[i].run.Status != report.Succeeded { // a folder of copied records may include successes
			read = append(read, found[i])
		}
	}
	slices.SortStableFunc(read, newestFirst)
	summary.Read = len(read)
	failing, recovered := st.splitRecovered(read)
	summary.Groups, summary.Recovered = group(failing), recovered
	if q.Instance == "" {
		read = failing
	}
	if len(read) > 0 {
		summary.Newest = st.readDetail(ctx, read[0])
	}
	return summary, nil
}

// splitRecovered separates the failures that a host has recovered from. reports must be sorted newest first. A
// [RecoveredName] file in one report also covers the host's earlier reports of the same kind of run.
func (st store) splitRecovered(reports []Report) (failing, recovered []Report) {
	marked := map[string]bool{}
	for _, name := range st.names {
		if path.Base(name) == RecoveredName {
			marked[path.Dir(name)] = true
		}
	}
	recovered = []Report{}
	isOver := map[string]bool{}
	for _, r := range reports {
		job := r.Instance + " " + r.run.Subject()
		isOver[job] = isOver[job] || marked[r.folder]
		if isOver[job] {
			recovered = append(recovered, r)
		} else {
			failing = append(failing, r)
		}
	}
	return failing, recovered
}

func newestFirst(a, b Report) int { return b.Time.Compare(a.Time) }

// find lists the reports, sorted newest first by the times in their names. It reads no file.
func (st store) find(instance string) []Report {
	var found []Report
	for _, name := range st.names {
		if path.Base(name) != report.FileName {
			continue
		}
		r := Report{folder: path.Dir(name)}
		r.Location = strings.TrimSuffix(st.location+"/"+r.folder, "/.")
		r.Time, _ = time.Parse(TimeLayout, path.Base(r.Location)) // for a renamed report, readRecord sets the time
		if instance == "" || slices.Contains(strings.Split(r.Location, "/"), instance) {
			found = append(found, r)
		}
	}
	slices.SortStableFunc(found, newestFirst)
	return found
}

func (st store) readRecord(ctx context.Context, r *Report) error {
	shown := r.Location + "/" + report.FileName
	data, err := st.read(ctx, path.Join(r.folder, report.FileName))
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", shown, err)
	}
	r.run, err = report.Parse(shown, data)
	if err != nil {
		return err
	}
	r.Instance = r.run.Instance
	r.Time = cmp.Or(r.Time, r.run.Started)
	return nil
}

func (st store) readDetail(ctx context.Context, r Report) *Detail {
	detail := &Detail{Report: r, Run: r.run, Logs: map[string]string{}}
	for _, name := range st.names {
		if path.Dir(name) != r.folder || path.Ext(name) != ".log" {
			continue
		}
		text, err := st.read(ctx, name)
		if err != nil {
			text = fmt.Appendf(nil, "(cannot read it: %v)", err)
		}
		detail.Logs[path.Base(name)] = string(text)
	}
	return detail
}
