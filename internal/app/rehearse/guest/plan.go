// Package guest is the part of a rehearsal that runs on the throwaway host. The same program has several roles there:
// the first process, the agent that serves the stand-in for AWS, the runner of UserData if there is no cloud-init, and
// the helpers. Each reports by appending events to [EventsFile]. Start reading at [Play].
package guest

import (
	"encoding/json"
	"os"
	"time"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
)

// Dir is where the rehearsal's files are mounted in the guest. The guest can write only to EventsFile.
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
	// IMDSSetting is the environment variable that points AWS's tools at the stand-in's IMDS. It works even if the
	// guest's firewall has dropped the redirection.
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
	// Hosts are the host names that resolve to the stand-in.
	Hosts []string `json:"hosts"`
	// Buckets has the buckets that the stand-in serves. The value is true if a bucket may be read without credentials.
	Buckets map[string]bool `json:"buckets"`
	// EmptyBuckets are the Buckets for which no content was supplied.
	EmptyBuckets []string `json:"emptyBuckets"`
	Offline      bool     `json:"offline"`
	// ShIsBash is true if the AMI's /bin/sh is bash.
	ShIsBash bool `json:"shIsBash"`
	// Nameserver replaces the image's name server. Empty means to keep the image's.
	Nameserver  string        `json:"nameserver,omitempty"`
	QuietPeriod time.Duration `json:"quietPeriod"`
}

// Stage is one state of the stack, such as during the boot or after an update. Stages are numbered from 1, and each new
// one makes cfn-hup poll at once.
type Stage struct {
	Number    int                       `json:"number"`
	Resources map[string]stack.Resource `json:"resources"`
	// Status is the status of every resource except those in Creating, which are CREATE_IN_PROGRESS.
	Status   string   `json:"status"`
	Creating []string `json:"creating"`
	// Updated is when the Metadata of each resource last changed, if it has.
	Updated map[string]time.Time `json:"updated"`
	// Services are the services that the Metadata wants running.
	Services []string `json:"services"`
	// Secrets map names or ARNs to values. A later map overrides an earlier one.
	Secrets []map[string]string `json:"secrets"`
	// Rotated is true if some secrets have new values, so the host's scheduled refresh must run at once.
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

// emit sends an event to the process outside the host.
func emit(e event.Event) {
	_ = event.Append(Dir+"/"+EventsFile, e) // there is nowhere to report this, and silence never counts as success
}

func warn(text string) { emit(event.Event{Warning: text}) }
