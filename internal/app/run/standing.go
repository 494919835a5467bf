package run

import (
	"context"
	"errors"
	"os"
	"reflect"
	"sync/atomic"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/fleet"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// deployment is the part of a run that is for --gate and --fleet.
type deployment struct {
	// target is set once the Metadata has been read.
	target atomic.Pointer[target]
	// standing is nil until the run has its turn on the host. savedStanding is the one on the disk.
	standing      *revision.Standing
	savedStanding revision.Standing
	// isClone tells that the host's state came with its image, from another instance.
	isClone bool
	// calledToTell tells that cfn-hup has started the run for what the host owes its gate or its fleet.
	calledToTell bool
	// admitted is the Metadata that the rollout has let the run go on with, and rolloutTurn its turn if it needs one.
	admitted    *metadata.Metadata
	rolloutTurn *fleet.Turn
}

// target is what the stack wants of the host, as far as a gate and a fleet care.
type target struct {
	stackID, revision string
	update            revision.Update
	gate              metadata.Gate
}

// key identifies the runs that share this one's revision record. It means nothing for Metadata from a file.
func (h *host) key(o Options) revision.Key {
	return revision.Key{Stack: awsname.StackName(h.AWS.Stack), Resource: o.Source.Resource, ConfigSets: o.ConfigSets}
}

// keepsStanding reports whether the run has a stack or a fleet to keep informed from one run to the next.
func (o Options) keepsStanding() bool { return (o.Gate || o.Fleet != "") && o.Source.Path() == "" }

// noteTarget takes in Metadata that has been read. Its error is a fault that --gate finds in that.
func (r *run) noteTarget(m metadata.Metadata) (err error) {
	if !r.Gate && r.Fleet == "" {
		return nil
	}
	t := &target{stackID: m.Text.StackID, revision: metadata.RevisionOf(m.Root, r.ConfigSets).ID, update: m.Text.Update}
	if r.Gate {
		t.gate, err = metadata.GateOf(m.Root)
	}
	r.target.Store(t)
	if err != nil || t.gate.Digest == "" || pyvalue.Truthy(m.Root.Get(initconfig.InitKey)) {
		return err
	}
	// A misspelt key must not pass for an update that every host has taken.
	if record := r.revisionRecord(); !record.IsAt(t.revision) && (r.calledToTell || record.Applied != "") {
		return errors.New("the Metadata has a gate but no " + initconfig.InitKey + ", so the host is left as it is")
	}
	return nil
}

// revisionRecord returns the host's record as it is now.
func (r *run) revisionRecord() revision.Record {
	var stackID string
	if t := r.target.Load(); t != nil {
		stackID = t.stackID
	}
	record, _ := r.state.Revision(r.key(r.Options), stackID) // beginning the attempt reports an error
	return record
}

// loadStanding must be called once the run has its turn on the host.
func (r *run) loadStanding(ctx context.Context) {
	if !r.keepsStanding() {
		return
	}
	standing, err := r.state.Standing(r.key(r.Options)).LoadOrZero()
	r.WarnState(err)
	instance, err := r.IMDS.ID(ctx)
	if errors.Is(err, imds.ErrNotEC2) {
		instance, err = os.Hostname()
	}
	if err != nil { // whatever needs IMDS will say so
		instance = standing.Instance
	}
	if r.isClone = standing.Instance != "" && standing.Instance != instance; r.isClone {
		standing = revision.Standing{}
	}
	standing.Key, standing.Instance = r.key(r.Options), instance
	r.standing, r.savedStanding = new(standing), standing
}

// resumeDeployment recalls a resumed run's gate and rollout. It must not wait until the steps read the Metadata:
// the run may have failed or ended before the reboot, and have only its signals left to send.
func (r *run) resumeDeployment(ctx context.Context) {
	if !r.Gate && r.Fleet == "" {
		return
	}
	r.loadStanding(ctx)
	if text, err := r.journal.Metadata().Load(); err == nil { // or the run has yet to read it
		if m, err := metadata.Reload(r.Session, r.Source, text); err == nil {
			_ = r.noteTarget(m) // the run has failed on that, or is about to
		}
	}
	r.rejoinRollout(ctx)
}

func (r *run) saveStanding() {
	if r.standing != nil && !reflect.DeepEqual(*r.standing, r.savedStanding) {
		r.WarnState(r.state.Standing(r.key(r.Options)).Save(*r.standing))
		r.savedStanding = *r.standing
	}
}

// hasOnlyToTell reports whether the host is at the stack's revision, and the run is there only to say so:
// to a new gate, or to the fleet. Applying the revision again would repeat its commands on every host at once.
func (r *run) hasOnlyToTell() bool {
	t := r.target.Load()
	if r.standing == nil || r.isClone || r.Resume != nil || !r.revisionRecord().IsAt(t.revision) {
		return false
	}
	return r.calledToTell || r.standing.OwesGate(t.gate.Digest) || r.Fleet != "" && r.standing.Hold != ""
}
