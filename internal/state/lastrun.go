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

// LastRun returns the record of the last run, which shows as failed if that was killed.
// The error is [os.ErrNotExist] if there has been none.
func (d *Dir) LastRun() (*report.Run, error) { return d.readRun(report.FileName) }

// LastRefresh is [Dir.LastRun] for a refresh of secrets. That has a record of its own,
// so that one which succeeds doesn't hide an update that has failed.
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

// SaveRun replaces the record of the last run. Only that of one which has stopped waits for the disk.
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
