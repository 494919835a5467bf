package state

import (
	"time"

	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/stored"
)

// Upload is the last failure's report that was sent to S3.
type Upload struct {
	// Instance and Time are parts of the report's name.
	Instance string    `json:"instance"`
	Time     time.Time `json:"time"`
	// Recovered tells that the report has been marked as that of a failure which is over.
	Recovered bool `json:"recovered,omitempty"`
}

// LastUpload returns the record of what runs with the same subject have sent to a location.
func (d *Dir) LastUpload(location string, run *report.Run) stored.File[Upload] {
	return d.uploads().At(location, run.Subject())
}

// NewestUpload returns the latest time that is in the name of a report from this host.
func (d *Dir) NewestUpload() (newest time.Time) {
	all, _ := d.uploads().All() // without one, a name has only to differ from the others
	for _, upload := range all {
		if upload.Time.After(newest) {
			newest = upload.Time
		}
	}
	return newest
}

func (d *Dir) uploads() stored.Table[Upload] { return stored.NewTable[Upload](d.store(), "uploads", 1) }
