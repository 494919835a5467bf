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
	return stored.NewTable[Upload](d.store(), "uploads", 1).At(location, run.Subject())
}
