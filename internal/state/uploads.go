package state

import (
	"time"

	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/stored"
)

// Upload records the last failure report that was sent to S3.
type Upload struct {
	// Instance and Time are parts of the report's name.
	Instance string    `json:"instance"`
	Time     time.Time `json:"time"`
	// Recovered is true once the report has been marked to show that the host has recovered from the failure.
	Recovered bool `json:"recovered,omitempty"`
}

// LastUpload returns the file that records the last upload to location by a run with the same [report.Run.Subject].
func (d *Dir) LastUpload(location string, run *report.Run) stored.File[Upload] {
	return d.uploads().At(location, run.Subject())
}

// NewestUpload returns the latest Time of any recorded upload, or the zero time if there is none.
func (d *Dir) NewestUpload() (newest time.Time) {
	all, _ := d.uploads().All() // unreadable records can be skipped: the time only keeps names distinct
	for _, upload := range all {
		if upload.Time.After(newest) {
			newest = upload.Time
		}
	}
	return newest
}

func (d *Dir) uploads() stored.Table[Upload] { return stored.NewTable[Upload](d.store(), "uploads", 1) }
