// Package guest is the part of a rehearsal that runs on the throwaway host.
package guest

import (
	"encoding/json"
	"os"
	"time"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
)

// Dir is where the guest sees the rehearsal's files. It can write only to EventsFile.
const Dir = "/cfn-rehearse"

// The names in Dir.
const (
	Program    = "cfn-rehearse"
	PlanFile   = "plan.json"
	StageFile  = "stage.json"
	EventsFile = "events"
	// BucketsDir has a directory for each bucket.
	BucketsDir = "s3"
)

// The roles that the program plays on the guest, as its first argument.
const (
	RoleInit     = "guest-init"
	RoleAgent    = "guest-agent"
	RoleUserData = "guest-user-data"
)

// The stand-in listens on ports of its own, so that the guest's web server can have 80 and 443.
const (
	standInAddress = "127.0.0.169"
	imdsListener   = standInAddress + ":16969"
	plainListener  = standInAddress + ":16980"
	tlsListener    = standInAddress + ":16943"
	dnsListener    = standInAddress + ":16953"

	imdsVariable = "AWS_EC2_METADATA_SERVICE_ENDPOINT"
	// IMDSSetting leads AWS's tools to the stand-in, even if the guest's firewall has dropped the redirection.
	IMDSSetting = imdsVariable + "=http://" + imdsListener
)

// Plan is what stays the same throughout a rehearsal.
type Plan struct {
	Stack    string         `json:"stack"`
	Parents  []string       `json:"parents"`
	Region   string         `json:"region"`
	Instance stack.Instance `json:"instance"`
	// UserData need not be UTF-8.
	UserData []byte `json:"userData"`
	// Hosts are the names that lead to the stand-in.
	Hosts []string `json:"hosts"`
	// Buckets tells of each whether it may be read without credentials.
	Buckets map[string]bool `json:"buckets"`
	// EmptyBuckets are those of them for which nobody has given any content.
	EmptyBuckets []string `json:"emptyBuckets"`
	Offline      bool     `json:"offline"`
	// ShIsBash tells that the AMI's /bin/sh is bash.
	ShIsBash bool `json:"shIsBash"`
	// Nameserver, if set, replaces the image's own.
	Nameserver  string        `json:"nameserver,omitempty"`
	QuietPeriod time.Duration `json:"quietPeriod"`
}

// Stage is one state of the stack. They count from 1, and each new one makes cfn-hup poll at once.
type Stage struct {
	Number    int                       `json:"number"`
	Resources map[string]stack.Resource `json:"resources"`
	// Status is that of every resource but those in Creating.
	Status   string   `json:"status"`
	Creating []string `json:"creating"`
	// Updated is when the Metadata of each resource last changed, if it has.
	Updated map[string]time.Time `json:"updated"`
	// Services are those that the Metadata wants running.
	Services []string `json:"services"`
	// Secrets go by name or ARN. Those that come later win.
	Secrets []map[string]string `json:"secrets"`
	// Rotated tells that some secrets have new values, so the host's scheduled refresh is to run now.
	Rotated bool `json:"rotated"`
}

// Inside reports whether this process runs on a rehearsal's guest.
func Inside() bool {
	_, err := os.Stat(Dir + "/" + PlanFile)
	return err == nil
}

func read[T Plan | Stage](name string) (value T, err error) {
	data, err := os.ReadFile(Dir + "/" + name)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(data, &value)
	return value, err
}

func tell(e event.Event) {
	_ = event.Append(Dir+"/"+EventsFile, e) // there is no other way out, and silence is never taken for success
}

func warn(text string) { tell(event.Event{Warning: text}) }
