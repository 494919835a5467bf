// Package status implements cfn-bootstrap status: it gathers the result of cfn-init's last run and the state of
// cfn-hup.
package status

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/text/textfile"
)

// Status is what cfn-bootstrap status shows about a host.
type Status struct {
	// Init is the last run, or nil if cfn-init has not run. Hup is nil if the status comes from a copied record.
	Init *report.Run `json:"init"`
	Hup  *hup.Status `json:"hup,omitempty"`
	// Refresh is the last refresh of secrets. It is nil if there was none, or a full run has rewritten them since.
	Refresh *report.Run `json:"refresh,omitempty"`
	// Revisions has one entry for each stack, resource and choice of configSets that has been run.
	Revisions []Revision `json:"revisions,omitempty"`
	// Error describes the revision records that can't be read.
	Error string `json:"error,omitempty"`
	// AwaitsUndo is true if a run with --rollback, or a rollback, was interrupted and has yet to be undone.
	AwaitsUndo bool `json:"awaitsUndo,omitempty"`
	// Kept lists what rollbacks and prunes have moved out of the way, and nobody has removed yet.
	Kept []string `json:"kept,omitempty"`
}

// Revision is the part of a [revision.Record] that is for users.
type Revision struct {
	revision.Key
	Applied   string          `json:"applied,omitempty"`
	Attempted string          `json:"attempted,omitempty"`
	Rejected  string          `json:"rejected,omitempty"`
	Reason    revision.Reason `json:"reason,omitempty"`
}

// Healthy reports whether nothing is known to have failed.
func (s Status) Healthy() bool {
	if s.Error != "" || s.AwaitsUndo || s.Init != nil && s.Init.Rollback != nil && !s.Init.Rollback.Succeeded() {
		return false
	}
	if s.Refresh != nil && s.Refresh.Status == report.Failed {
		return false
	}
	if s.Hup == nil { // a copied record that says "running" may be of a run that never ended
		return s.Init.Status == report.Succeeded
	}
	hupUnused := s.Hup.Mode == "" && s.Hup.Error == ""
	return (s.Init == nil || s.Init.Status != report.Failed) && (hupUnused || s.Hup.Healthy)
}

// OfHost returns this host's status.
func OfHost(vars paths.Var) (Status, error) {
	dir := state.OpenReadOnly(vars)
	run, err := dir.LastRun()
	if errors.Is(err, fs.ErrPermission) {
		return Status{}, fmt.Errorf("%w; only root may read it", err)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Status{}, err
	}
	s := Status{Init: run, Hup: new(hup.ReadStatus(vars)), Kept: dir.Kept().List()}
	s.AwaitsUndo = dir.Journals().AwaitsUndo()
	s.Refresh, _ = dir.LastRefresh() // usually there has been none
	records, err := dir.Revisions()
	if err != nil {
		s.Error = err.Error()
	}
	for _, r := range records {
		if dir.IsUnderWay(r) { // a final try is recorded as rejected in advance, in case it is killed
			r.Rejected, r.Reason = "", ""
		}
		s.Revisions = append(s.Revisions, Revision{r.Key, r.Applied, r.Attempted, r.Rejected, r.Reason})
	}
	return s, nil
}

// OfRecord returns the status in a copy of a run's record, or in a report's directory.
func OfRecord(path string) (Status, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, report.FileName)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Status{}, err
	}
	data, err = textfile.Decode(data)
	if err != nil {
		return Status{}, fmt.Errorf("%s: %w", path, err)
	}
	run, err := report.Parse(path, data)
	return Status{Init: run}, err
}
