// Package signaling reports the result of a host's setup. It signals the stack or a wait handle, answers the Auto
// Scaling group, and uploads failure reports. [Notify] does all three, and [Signal] implements cfn-signal.
package signaling

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/aws/presigned"
	"example.com/cfn-bootstrap/internal/state/report"
)

// signalGracePeriod is how long a signal may still take after SIGTERM.
const signalGracePeriod = 30 * time.Second

// Target is where a signal goes: a resource of the session's stack, or a wait handle's URL. The zero Target gets no
// signal.
type Target struct {
	Resource string `json:"resource,omitempty"`
	Handle   string `json:"handle,omitempty"`
}

// Recipients says where a result is sent.
type Recipients struct {
	Target Target `json:"target,omitzero"`
	// ID is the signal's unique id, and defaults to the instance id. A failure's Reason defaults to the step that
	// failed.
	ID     string `json:"-"`
	Reason string `json:"-"`
	Data   string `json:"-"`
	Group  Group  `json:"group,omitzero"`
	// ReportTo is the s3:// or logs:// destination of failure reports. Empty means no reports.
	ReportTo string `json:"reportTo,omitempty"`
}

// Delivery is the outcome of sending a signal.
type Delivery struct {
	// Status is SUCCESS or FAILURE.
	Status string
	// Accepted is false if there was no target, or nobody was waiting there.
	Accepted bool
}

// hookStep is the step that is recorded as failed if a successful run's lifecycle hook can't be completed.
const hookStep = "completing the lifecycle hook"

// Notify sends a run's result to the recipients. It carries on for a grace period after ctx ends, because a run that
// was stopped must still report its failure. It is not an error if nothing is waiting for the signal, or if the report
// can't be uploaded.
//
// After a success, the group is notified first, and the stack gets FAILURE if the lifecycle hook can't be completed.
// After a failure, the group is notified last, because it then terminates the instance.
func Notify(ctx context.Context, s *session.Session, to Recipients, run *report.Run) (Delivery, error) {
	if run.Status != report.Succeeded {
		delivery, err := reportAndSignal(ctx, s, to, run)
		return delivery, errors.Join(err, to.Group.sendResult(ctx, s, true))
	}
	began := time.Now()
	hookErr := to.Group.sendResult(ctx, s, false)
	if hookErr != nil {
		failed := *run
		failed.Steps = slices.Clone(run.Steps)
		failed.FailAt(hookStep, began, hookErr)
		run = &failed
	}
	delivery, err := reportAndSignal(ctx, s, to, run)
	return delivery, errors.Join(hookErr, err)
}

// reportAndSignal uploads a failed run's report, and then signals the run's status.
func reportAndSignal(ctx context.Context, s *session.Session, to Recipients, run *report.Run) (Delivery, error) {
	signal := presigned.Signal{Status: "SUCCESS", Reason: to.Reason, Data: to.Data, UniqueID: to.ID}
	failed := run.Status != report.Succeeded
	if failed {
		signal.Status = "FAILURE"
		if signal.Reason == "" {
			signal.Reason = run.Reason()
		}
	}
	uploadReport(context.WithoutCancel(ctx), s, to, run)

	ctx, cancel := withGracePeriod(ctx)
	defer cancel()
	var err error
	switch {
	case to.Target.Handle != "":
		err = signalHandle(ctx, s, to.Target.Handle, signal)
	case to.Target.Resource != "":
		err = signalResource(ctx, s, to.Target.Resource, signal)
	default:
		return Delivery{Status: signal.Status}, nil
	}
	delivery := Delivery{Status: signal.Status, Accepted: err == nil}
	_, unneeded := errors.AsType[*cfn.UnneededError](err)
	nobodyWaits := unneeded || errors.Is(err, presigned.ErrExpired)
	switch {
	case nobodyWaits && failed:
		s.Log.Warnf("this FAILURE reached nobody, as nobody is waiting for a signal: %v", err)
	case nobodyWaits:
		s.Log.Warnf("no signal was needed, as nobody is waiting for one: %v", err)
	case err != nil && failed:
		return delivery, fmt.Errorf("this FAILURE reached nobody: %w", err)
	default:
		return delivery, err
	}
	return delivery, nil
}

// withGracePeriod returns a context that ends signalGracePeriod after ctx does.
func withGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(signalGracePeriod, func() { cancel(context.Cause(ctx)) })
	})
	return extended, func() {
		stop()
		cancel(nil)
	}
}

func signalResource(ctx context.Context, s *session.Session, resource string, signal presigned.Signal) error {
	client, err := s.CloudFormation()
	if err == nil {
		err = client.Prepare(ctx) // this fetches the identity, in which uniqueID finds the instance id
	}
	if err != nil {
		return fmt.Errorf("cannot signal: %w", err)
	}
	id := uniqueID(ctx, s, signal.UniqueID)
	s.Log.Infof("Signaling resource %s in stack %s with unique ID %s and status %s",
		resource, s.AWS.Stack, id, signal.Status)
	if signal.Reason != "" || signal.Data != "" {
		s.Log.Infof("Not sending reason %q and data %q, as only a wait handle takes them", signal.Reason, signal.Data)
	}
	return client.Signal(ctx, resource, id, signal.Status == "SUCCESS")
}

func signalHandle(ctx context.Context, s *session.Session, handle string, signal presigned.Signal) error {
	s.HTTP.PreloadRoots() // load the CA certificates while uniqueID waits for IMDS
	signal.UniqueID = uniqueID(ctx, s, signal.UniqueID)
	body, err := signal.Body()
	if err != nil {
		return err
	}
	rt, err := s.HTTP.Via(s.AWS.Proxies)
	if err != nil {
		return err
	}
	s.Log.Infof("Signaling a wait handle with unique ID %s and status %s", signal.UniqueID, signal.Status)
	switch err := presigned.Put(ctx, rt, s.Log, handle, body); {
	case err == nil, errors.Is(err, presigned.ErrExpired):
		return err
	case errors.Is(err, presigned.ErrRefused):
		return fmt.Errorf("cannot signal the wait handle: %w (a shell may have cut it at an &: quote it)", err)
	default:
		return fmt.Errorf("cannot signal the wait handle: %w", err)
	}
}

func uniqueID(ctx context.Context, s *session.Session, given string) string {
	if given != "" {
		return given
	}
	id, err := s.IMDS.ID(ctx)
	if err != nil {
		id = fullHostName(ctx)
		s.Log.Infof("Signaling as %s, for lack of an instance id: %v", id, err)
	}
	return id
}

// fullHostName is the host's name with its domain, if a quick lookup finds one.
func fullHostName(ctx context.Context) string {
	name, _ := os.Hostname() // Linux always has one
	if strings.Contains(name, ".") {
		return name
	}
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupHost(ctx, name) // the short name will do
	for _, address := range addresses {
		names, _ := net.DefaultResolver.LookupAddr(ctx, address)
		for _, full := range names {
			if strings.HasPrefix(full, name+".") && full != name+"." {
				return strings.TrimSuffix(full, ".")
			}
		}
	}
	return name
}
