package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"

	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/signals"
)

// failureDelay keeps a service that fails at once in the running state long enough for its start to succeed. AWS's
// cfn-hup also starts successfully whatever its configuration.
const failureDelay = 3 * time.Second

type serviceKey struct{}

// Serve runs run as the Windows service name. run's context ends when the service is asked to stop. A request to change
// parameters triggers a reload.
func Serve(ctx context.Context, name string, run func(context.Context) error) error {
	s := &service{run: func(ctx context.Context) error { return run(context.WithValue(ctx, serviceKey{}, name)) }}
	s.ctx = context.WithoutCancel(ctx)
	err := svc.Run(name, s)
	if errors.Is(err, windows.ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
		return fmt.Errorf("this is the service %s, which only Windows can start: try net start %[1]s", name)
	}
	return errors.Join(err, s.err)
}

type service struct {
	ctx context.Context
	run func(context.Context) error
	err error
}

// Execute implements [svc.Handler].
func (s *service) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	state := svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown | svc.AcceptParamChange}
	status <- state
	done := make(chan error, 1)
	go func() {
		err := s.run(ctx)
		if err != nil {
			time.Sleep(failureDelay)
		}
		done <- err
	}()
	var progress <-chan time.Time
	for {
		select {
		case s.err = <-done:
			if s.err != nil {
				return true, 1
			}
			return false, 0
		case <-progress: // a running action can delay the stop, so keep reporting progress
			state.CheckPoint++
		case request := <-requests:
			switch request.Cmd {
			case svc.Stop, svc.Shutdown:
				stop()
				state = svc.Status{State: svc.StopPending, WaitHint: 10_000}
				progress = time.Tick(time.Second)
			case svc.ParamChange:
				_ = signals.Reload(os.Getpid()) // this fails only before the daemon first reads its configuration
			default:
			}
		}
		status <- state
	}
}

// Supervision returns the service's Supervisor if ctx comes from [Serve], and otherwise the zero Supervisor.
func Supervision(ctx context.Context, _ *proc.Runner) Supervisor {
	name, isService := ctx.Value(serviceKey{}).(string)
	return Supervisor{Unit: name, StayInForeground: isService}
}

// Start always fails on Windows, as AWS's helpers do: the daemon must be started as a service.
func Start(name string, _ []string) error {
	return fmt.Errorf("on Windows %s is a service: use net start %[1]s, or else --no-daemon or --foreground", name)
}

// Launch describes how this process was started.
type Launch struct {
	// Detached is always false.
	Detached bool
}

// Adopt returns the zero Launch, because nothing detaches on Windows.
func Adopt() Launch { return Launch{} }

// Report does nothing on Windows.
func (Launch) Report(error) {}
