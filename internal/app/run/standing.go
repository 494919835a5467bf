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

// deployment is the state that a run needs for --gate and --fleet.
type deployment struct {
	// target is set once the Metadata has been read.
	target atomic.Pointer[target]
	// standing is what the host has reported to its gate and its fleet so far, and its place in the rollout. It is nil
	// without --gate or --fleet, and until the run has its turn on the host. savedStanding is the version on disk.
	standing      *revision.Standing
	savedStanding revision.Standing
	// isClone is true if the state on disk was written by another instance, from whose image this one was launched.
	isClone bool
	// startedToReport is true if cfn-hup started the run because a report to the gate or the fleet is outstanding.
	startedToReport bool
	// admitted is the Metadata that the rollout has allowed the run to apply. rolloutTurn is the host's turn in the
	// rollout, or nil if it has none.
	admitted    *metadata.Metadata
	rolloutTurn *fleet.Turn
}

// target is the stack's current revision, update and gate, which the run is to bring the host to.
type target struct {
	stackID, revision string
	update            revision.Update
	gate              metadata.Gate
}

// key identifies the runs that share this one's revision record. It means nothing for Metadata from a file.
func (h *host) key(o Options) revision.Key {
	return revision.Key{Stack: awsname.StackName(h.AWS.Stack), Resource: o.Source.Resource, ConfigSets: o.ConfigSets}
}

// keepsStanding reports whether the run stores a standing. It does with --gate or --fleet, for a stack's Metadata.
func (o Options) keepsStanding() bool { return (o.Gate || o.Fleet != "") && o.Source.Path() == "" }

// noteTarget sets r.target from the Metadata. With --gate, it returns an error if the gate is malformed, or if an
// update has a gate but no Init block.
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
	// With a misspelt Init key, every host would do nothing and report success.
	if record := r.revisionRecord(); !record.IsAt(t.revision) && (r.startedToReport || record.Applied != "") {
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
	record, _ := r.state.Revision(r.key(r.Options), stackID) // attempt.begin reports a record that can't be read
	return record
}

// loadStanding reads the host's standing from disk. Call it only after the run has its turn on the host.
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
	if err != nil { // the code that needs IMDS reports the error
		instance = standing.Instance
	}
	if r.isClone = standing.Instance != "" && standing.Instance != instance; r.isClone {
		standing = revision.Standing{}
	}
	standing.Key, standing.Instance = r.key(r.Options), instance
	r.standing, r.savedStanding = new(standing), standing
}

// resumeDeployment restores a resumed run's gate and rollout turn. This can't wait until the steps read the Metadata,
// because a run that failed or ended before the reboot runs no steps, and only sends its signals.
func (r *run) resumeDeployment(ctx context.Context) {
	if !r.Gate && r.Fleet == "" {
		return
	}
	r.loadStanding(ctx)
	if text, err := r.journal.Metadata().Load(); err == nil { // it is missing if the run had not read it yet
		if m, err := metadata.Reload(r.Session, r.Source, text); err == nil {
			_ = r.noteTarget(m) // load has reported this error, or is about to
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

// onlyNeedsToReport reports whether the host is already at the stack's revision, so that the run only has to say so to
// a new gate or to the fleet. Applying the revision again would repeat its commands on every host at once.
func (r *run) onlyNeedsToReport() bool {
	t := r.target.Load()
	if r.standing == nil || r.isClone || r.Resume != nil || !r.revisionRecord().IsAt(t.revision) {
		return false
	}
	return r.startedToReport || r.standing.NeedsGateAnswer(t.gate.Digest) || r.Fleet != "" && r.standing.Hold != ""
}
