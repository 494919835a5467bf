package boottask

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/text/encoding/unicode"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// ErrUnsupported means that the Task Scheduler refused the task, so nothing would run it.
var ErrUnsupported = errors.New("the Task Scheduler did not accept the task")

// taskName is the name that AWS's helpers use, so that either implementation can take over from the other.
const taskName = "cfn-init Resume Trigger"

// taskFormat is the task's definition. It overrides two defaults that would hinder a run: a 72-hour limit, and a low
// priority.
const taskFormat = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>Goes on with a cfn-init run after a reboot. It is removed when that run is over.</Description>
  </RegistrationInfo>
  <Triggers>
    <BootTrigger><Enabled>true</Enabled><Delay>PT30S</Delay></BootTrigger>
  </Triggers>
  <Principals>
    <Principal id="System"><UserId>S-1-5-18</UserId><RunLevel>HighestAvailable</RunLevel></Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <RunOnlyIfNetworkAvailable>true</RunOnlyIfNetworkAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>4</Priority>
  </Settings>
  <Actions Context="System">
    <Exec><Command>"%s"</Command><Arguments>%s</Arguments></Exec>
  </Actions>
</Task>
`

// Enable registers the task. Its definition goes through a temporary file in dir, which must not be writable by other
// users. The error wraps [ErrUnsupported] if the Task Scheduler refuses the task.
func Enable(stage *atomicfile.Stage, dir string) error {
	command, err := Command()
	if err != nil {
		return err
	}
	task := fmt.Sprintf(taskFormat, html.EscapeString(command[0]), strings.Join(command[1:], " "))
	data, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(task))
	if err != nil {
		return err
	}
	path := stage.TempName(dir)
	defer os.Remove(path)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	if err := schtasks("/Create", "/XML", path, "/F"); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	return nil
}

// Disable stops the task from running at boot. It doesn't interrupt a task that is running.
func Disable() error {
	// Ignore the error: schtasks has one exit status for all failures and localizes its messages, so a task that is
	// already gone looks like any other failure.
	_ = schtasks("/Delete", "/F") // a leftover task finds nothing to resume, and deletes itself
	return nil
}

func schtasks(verb string, args ...string) error {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	args = append([]string{verb, "/TN", taskName}, args...)
	cmd := exec.CommandContext(ctx, filepath.Join(system, "schtasks.exe"), args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("schtasks: %w: %s", err, strings.TrimSpace(string(output)))
	}
	return nil
}
