package services

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

const (
	poll     = 50 * time.Millisecond
	stopWait = 5 * time.Minute
)

// controlManager is the Service Control Manager.
type controlManager struct {
	withoutSystemd
	*mgr.Mgr
	log logrus.FieldLogger
}

// New connects to the Service Control Manager, whatever the key. The caller must close the manager.
func New(_ context.Context, _ string, runner *proc.Runner) (Manager, error) {
	m, err := mgr.Connect()
	if err != nil {
		return nil, fmt.Errorf("cannot reach the Service Control Manager: %w", err)
	}
	return controlManager{Mgr: m, log: runner.Log}, nil
}

// Same reports whether two names mean one service.
func Same(a, b string) bool { return strings.EqualFold(a, b) }

func (m controlManager) Close() { _ = m.Disconnect() }

// with opens a service and calls use.
// It asks for no more rights than needed, since some built-in services deny the rest.
func (m controlManager) with(name string, rights uint32, use func(*mgr.Service) error) error {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return err
	}
	handle, err := windows.OpenService(m.Handle, wide, rights|windows.SERVICE_QUERY_STATUS)
	if err != nil {
		return err
	}
	s := &mgr.Service{Name: name, Handle: handle}
	return errors.Join(use(s), s.Close())
}

func (m controlManager) Status(_ context.Context, name string) (status Status, err error) {
	err = m.with(name, windows.SERVICE_QUERY_CONFIG, func(s *mgr.Service) error {
		now, err := s.Query()
		if err != nil {
			return err
		}
		start, err := startType(s)
		status = Status{
			Running: now.State == svc.Running, Stopped: now.State == svc.Stopped, Changing: isChanging(now),
			Enabled: start == mgr.StartAutomatic, Disabled: start == mgr.StartManual,
			Invocation: strconv.Itoa(int(now.ProcessId)),
		}
		return err
	})
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return Status{Stopped: true, Disabled: true}, nil
	}
	return status, err
}

// startType returns a service's start type.
// It avoids [mgr.Service.Config], which fails for a service whose description can't be loaded.
func startType(s *mgr.Service) (uint32, error) {
	var config struct {
		windows.QUERY_SERVICE_CONFIG
		_ [8 << 10]byte // the limit on all of its strings
	}
	var needed uint32
	err := windows.QueryServiceConfig(s.Handle, &config.QUERY_SERVICE_CONFIG, 8<<10, &needed)
	return config.StartType, err
}

func isChanging(s svc.Status) bool {
	return s.State != svc.Running && s.State != svc.Stopped && s.State != svc.Paused
}

func (m controlManager) Do(ctx context.Context, action Action, name string) error {
	switch action {
	case Enable:
		return m.setStartType(name, mgr.StartAutomatic)
	case Disable:
		return m.setStartType(name, mgr.StartManual)
	case Start:
		return m.start(ctx, name)
	case Stop:
		return m.stop(ctx, name)
	default:
		if err := m.stop(ctx, name); err != nil {
			return err
		}
		return m.start(ctx, name)
	}
}

func (m controlManager) setStartType(name string, start uint32) error {
	const same = windows.SERVICE_NO_CHANGE
	return m.with(name, windows.SERVICE_CHANGE_CONFIG, func(s *mgr.Service) error {
		return windows.ChangeServiceConfig(s.Handle, same, start, same, nil, nil, nil, nil, nil, nil, nil)
	})
}

func (m controlManager) start(ctx context.Context, name string) error {
	return m.with(name, windows.SERVICE_START, func(s *mgr.Service) error {
		waitsForUs := func(now svc.Status) bool {
			return now.State == svc.StopPending && now.ProcessId != 0 && proc.DescendsFrom(int(now.ProcessId))
		}
		now, err := await(ctx, s, func(now svc.Status) bool {
			return !isChanging(now) || now.State == svc.StartPending || waitsForUs(now)
		})
		if err != nil {
			return err
		}
		if waitsForUs(now) {
			m.log.Infof("%s is stopping, and waits for this run, so it is not started again", name)
			return nil
		}
		if err := s.Start(); err != nil && !errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
			return err
		}
		return awaitRunning(ctx, s)
	})
}

// awaitRunning waits for as long as a service that is starting makes progress.
func awaitRunning(ctx context.Context, s *mgr.Service) error {
	var progress platform.StartProgress
	for {
		now, err := query(s)
		switch {
		case err != nil, now.CurrentState == windows.SERVICE_RUNNING:
			return err
		case now.CurrentState == windows.SERVICE_STOPPED:
			return whyStopped(now)
		case now.CurrentState == windows.SERVICE_PAUSED:
			return errors.New("it is paused")
		case progress.Hangs(time.Now(), now.CheckPoint, time.Duration(now.WaitHint)*time.Millisecond):
			return errors.New("it is not running, and has stopped making progress")
		}
		if err := retry.Sleep(ctx, poll); err != nil {
			return err
		}
	}
}

// query returns a service's status. It avoids [mgr.Service.Query], which leaves out the checkpoint and the wait hint.
func query(s *mgr.Service) (status windows.SERVICE_STATUS, err error) {
	err = windows.QueryServiceStatus(s.Handle, &status)
	return status, err
}

func whyStopped(status windows.SERVICE_STATUS) error {
	switch code := windows.Errno(status.Win32ExitCode); code {
	case windows.ERROR_SUCCESS:
		return errors.New("it started, and then stopped")
	case windows.ERROR_SERVICE_SPECIFIC_ERROR:
		return fmt.Errorf("it stopped with its own error code %d", status.ServiceSpecificExitCode)
	default:
		return fmt.Errorf("it stopped with error %d: %w", status.Win32ExitCode, code)
	}
}

func (m controlManager) stop(ctx context.Context, name string) error {
	return m.with(name, windows.SERVICE_STOP, func(s *mgr.Service) error {
		now, err := await(ctx, s, func(now svc.Status) bool { return !isChanging(now) })
		if err != nil || now.State == svc.Stopped {
			return err
		}
		if _, err := s.Control(svc.Stop); err != nil && !errors.Is(err, windows.ERROR_SERVICE_NOT_ACTIVE) {
			return err
		}
		now, err = await(ctx, s, func(now svc.Status) bool { return now.State == svc.Stopped })
		if err == nil && now.State != svc.Stopped {
			return fmt.Errorf("it has not stopped after %v", stopWait)
		}
		return err
	})
}

// await polls a service's status until it passes the test or stopWait is up, and returns the last status.
// Running out of time is not an error.
func await(ctx context.Context, s *mgr.Service, test func(svc.Status) bool) (svc.Status, error) {
	for deadline := time.Now().Add(stopWait); ; {
		now, err := s.Query()
		if err != nil || test(now) || time.Now().After(deadline) {
			return now, err
		}
		if err := retry.Sleep(ctx, poll); err != nil {
			return now, err
		}
	}
}
