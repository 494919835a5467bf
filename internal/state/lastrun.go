package state

import (
	"os"
	"slices"

	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/state/turn"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

const refreshName = "last-refresh.json"

// LastRun returns the record of the last run. A run that was killed is returned as failed.
// The error matches [os.ErrNotExist] if there has been no run.
func (d *Dir) LastRun() (*report.Run, error) { return d.readRun(report.FileName) }

// LastRefresh is like [Dir.LastRun], but for the last refresh of secrets.
// Refreshes have a separate record, so that a successful refresh doesn't hide a failed update.
func (d *Dir) LastRefresh() (*report.Run, error) { return d.readRun(refreshName) }

// ForgetRefresh removes the record of the last refresh.
func (d *Dir) ForgetRefresh() error {
	return stored.NewFile[*report.Run](d.store(), refreshName, report.Version).Remove()
}

func (d *Dir) readRun(name string) (*report.Run, error) {
	data, err := os.ReadFile(d.Path(name))
	if err != nil {
		return nil, err
	}
	run, err := report.Parse(d.Path(name), data)
	if err != nil {
		return nil, err
	}
	awaitsShutdown := run.Suspended && run.InThisBoot()
	if run.Status == report.Running && !awaitsShutdown && !d.isAlive(run) {
		run.MarkKilled()
	}
	return run, nil
}

func (d *Dir) isAlive(run *report.Run) bool {
	if run.Process == (proc.Identity{}) { // the first release stored only a pid, which may have been reused
		return slices.ContainsFunc(d.Queue().Runs(), func(other turn.Run) bool { return other.PID == run.PID })
	}
	return run.Process.Alive()
}

// SaveRun replaces the record of the last run, or of the last refresh if run is a refresh.
// It syncs to disk only if the run has ended or is suspended.
func (d *Dir) SaveRun(run *report.Run) error {
	name := report.FileName
	if run.Refresh {
		name = refreshName
	}
	file := stored.NewFile[*report.Run](d.store(), name, report.Version)
	if run.Status == report.Running && !run.Suspended {
		return file.SaveUnsynced(run)
	}
	return file.Save(run)
}
