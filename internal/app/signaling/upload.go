package signaling

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/cfn-bootstrap/internal/app/reports"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/aws/logs"
	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
)

const uploadTimeout = 10 * time.Second

// destination is where reports go: a log group if that is set, and else a folder in S3.
type destination struct {
	logGroup string
	folder   s3.Object
}

func parseDestination(text string) (destination, error) {
	if group, ok := strings.CutPrefix(text, "logs://"); ok && logs.IsGroupName(group) {
		return destination{logGroup: group}, nil
	}
	if folder, ok := s3.ParseFolder(text); ok {
		return destination{folder: folder}, nil
	}
	return destination{}, errors.New("must look like s3://bucket/prefix/ or logs://group")
}

// uploadReport uploads a failed run's report. After a success, it marks the last report as recovered instead. Errors
// are only warnings, because a report must never fail a boot. The destination is validated even after a success, so
// that a mistake shows before it matters.
func uploadReport(ctx context.Context, s *session.Session, to Recipients, run *report.Run) {
	if to.ReportTo == "" {
		return
	}
	where, err := parseDestination(to.ReportTo)
	if err != nil {
		s.Log.Warnf("no report will be uploaded: --report-to %v", err)
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, uploadTimeout, errors.New("no time left for the upload"))
	defer cancel()
	u := uploader{Session: s, to: where, run: *run}
	if run.Status == report.Succeeded {
		if err := guard.Call(func() error { return u.markAllRecovered(ctx) }); err != nil {
			s.Log.Warnf("the last failure's report will not show that this host has recovered: %v", err)
		}
		return
	}
	if err := guard.Call(func() error { return u.upload(ctx, collectLogs(ctx, s, to, run)) }); err != nil {
		s.Log.Warnf("cannot upload the failure's report: %v", err)
	}
}

// uploader uploads one run's report, with the credentials of the instance's role.
type uploader struct {
	*session.Session
	to  destination
	run report.Run
}

// upload stores the run's record and its logs.
func (u uploader) upload(ctx context.Context, files map[string][]byte) error {
	identity, err := u.IMDS.Identity(ctx)
	if err != nil {
		return err
	}
	u.run.Instance = identity.InstanceID
	if u.to.logGroup != "" {
		return u.putEvents(ctx, identity.Region, files)
	}
	// Readers order reports by their names, so each must come after the last, whatever the clock does.
	at := time.Now().Truncate(time.Second)
	if last := state.OpenReadOnly(u.Paths).NewestUpload(); !at.After(last) {
		at = last.Add(time.Second)
	}
	u.saveUpload(state.Upload{Time: at, Instance: identity.InstanceID})
	files[report.FileName], _ = json.MarshalIndent(u.run, "", "  ") // plain fields can't fail
	if err := u.putFiles(ctx, u.nameAt(at), files); err != nil {
		return err
	}
	u.Log.Warnf("the failure's report is at %s/", u.to.folder.Below(u.nameAt(at)).Location())
	return nil
}

// markAllRecovered marks the reports of the failures that a successful run has fixed. That includes a failed refresh of
// secrets if the host's record of it is gone, which means that a full run has rewritten those files.
func (u uploader) markAllRecovered(ctx context.Context) error {
	err := u.markRecovered(ctx)
	if _, refreshErr := state.OpenReadOnly(u.Paths).LastRefresh(); errors.Is(refreshErr, fs.ErrNotExist) {
		u.run.Refresh = true
		err = errors.Join(err, u.markRecovered(ctx))
	}
	return err
}

// markRecovered adds the "recovered" file to the last report of the same kind of run. It makes no request if there is
// no such report, or if the report has that file already.
func (u uploader) markRecovered(ctx context.Context) error {
	dir := state.OpenReadOnly(u.Paths)
	last, _ := dir.LastUpload(u.to.folder.Location(), &u.run).Load() // usually there is none
	if last.Time.IsZero() || last.Recovered {
		return nil
	}
	if id, err := u.IMDS.ID(ctx); err != nil || id != last.Instance { // the state may have come with an image
		return err
	}
	u.run.Instance = last.Instance
	mark := fmt.Appendln(nil, time.Now().UTC().Format(time.RFC3339))
	if err := u.putFiles(ctx, u.nameAt(last.Time), map[string][]byte{reports.RecoveredName: mark}); err != nil {
		return err
	}
	last.Recovered = true
	u.saveUpload(last)
	return nil
}

func (u uploader) saveUpload(upload state.Upload) {
	dir, _ := state.Open(u.Paths) // the write returns the same error
	defer dir.Close()
	u.WarnState(dir.LastUpload(u.to.folder.Location(), &u.run).Save(upload))
}

func (u uploader) nameAt(t time.Time) string {
	stack, resource := cmp.Or(u.run.Stack, "no-stack"), cmp.Or(u.run.Resource, "no-resource")
	return path.Join(stack, resource, u.run.Instance, t.UTC().Format(reports.TimeLayout))
}

func (u uploader) putFiles(ctx context.Context, name string, files map[string][]byte) error {
	rt, err := u.HTTP.Via(u.AWS.Proxies)
	if err != nil {
		return err
	}
	identity, err := u.IMDS.Identity(ctx)
	if err != nil {
		return err
	}
	folder := u.to.folder.Below(name)
	folder.Region = cmp.Or(folder.Region, identity.Region)
	client := &s3.Client{Transport: rt, Credentials: cfn.RoleSigner(u.IMDS, "", identity.Region).Credentials}
	var group errgroup.Group
	for file, content := range files {
		group.Go(func() error {
			return guard.Call(func() error { return client.Put(ctx, folder.Below(file), content) })
		})
	}
	return group.Wait()
}

func (u uploader) putEvents(ctx context.Context, region string, files map[string][]byte) error {
	rt, err := u.HTTP.Via(u.AWS.Proxies)
	if err != nil {
		return err
	}
	keys, err := u.IMDS.Role(ctx, "")
	if err != nil {
		return err
	}
	stream := logs.Stream{Region: region, Group: u.to.logGroup, Name: u.nameAt(time.Now()), Credentials: keys}
	if err := stream.Put(ctx, rt, logEvents(u.run, files)); err != nil {
		return err
	}
	u.Log.Warnf("the failure's report is in log group %s, stream %s", stream.Group, stream.Name)
	return nil
}

// logEvents returns the run's record as one event, followed by an event for each log line, prefixed with its file's
// name. The record keeps only the failed step, so that it fits in an event and a query knows where to find the step.
func logEvents(run report.Run, files map[string][]byte) []string {
	step, stopped := run.StoppedAt()
	run.Steps = []report.Step{}
	if stopped {
		run.Steps = append(run.Steps, step)
	}
	record, _ := json.Marshal(run) // plain fields can't fail
	events := []string{string(record)}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for line := range strings.Lines(string(files[name])) {
			events = append(events, name+": "+strings.TrimRight(line, "\r\n"))
		}
	}
	return events
}
