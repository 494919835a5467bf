//go:build unix

package rehearse

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/guest"
	"example.com/cfn-bootstrap/internal/sys/container"
)

// workspace is a private temporary directory, part of which the guest sees.
type workspace struct {
	dir, program string
	eventsFile   *os.File
	events       *event.Tail
}

func newWorkspace() (*workspace, error) {
	program, err := guestProgram()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "cfn-rehearse-")
	if err != nil {
		return nil, err
	}
	w := &workspace{dir: dir, program: program}
	if err := w.fill(); err != nil {
		return nil, errors.Join(err, w.remove())
	}
	return w, nil
}

// guestProgram returns the path of this program's build for Linux.
func guestProgram() (string, error) {
	self, err := os.Executable()
	if err != nil || runtime.GOOS == "linux" {
		return self, err
	}
	beside := filepath.Join(filepath.Dir(self), guest.Program+"-linux-"+runtime.GOARCH)
	if _, err := os.Stat(beside); err != nil {
		return "", fmt.Errorf("the host runs this program's build for Linux, which must be beside it: %w", err)
	}
	return beside, nil
}

func (w *workspace) fill() (err error) {
	if w.dir, err = filepath.Abs(w.dir); err != nil {
		return err
	}
	events := w.shared(guest.EventsFile)
	err = errors.Join(
		makeDir(w.shared()),
		makeDir(w.shared(guest.BucketsDir)),
		os.WriteFile(w.shared(guest.Program), nil, 0o600), // a mount point for the program
		os.WriteFile(events, nil, 0o600),
		os.Chmod(events, 0o666), // any user of the guest may run a helper
	)
	if err != nil {
		return err
	}
	w.eventsFile, err = os.Open(events)
	w.events = event.NewTail(w.eventsFile)
	return err
}

// makeDir makes a directory that all the guest's users can enter, whatever the umask.
func makeDir(dir string) error { return errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755)) }

func (w *workspace) name() string { return filepath.Base(w.dir) }
func (w *workspace) disk() string { return filepath.Join(w.dir, "disk") }

func (w *workspace) shared(names ...string) string {
	return filepath.Join(w.dir, "shared", filepath.Join(names...))
}

func (w *workspace) mounts() []container.Mount {
	return []container.Mount{
		{From: w.shared(), To: guest.Dir},
		{From: w.program, To: path.Join(guest.Dir, guest.Program)},
		{From: w.shared(guest.EventsFile), To: path.Join(guest.Dir, guest.EventsFile), Writable: true},
	}
}

// write atomically replaces a shared file with value as JSON, since the guest may be reading it.
func (w *workspace) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(w.shared(name+".new"), data, 0o600); err != nil {
		return err
	}
	return os.Rename(w.shared(name+".new"), w.shared(name))
}

func (w *workspace) remove() error {
	w.eventsFile.Close()
	return os.RemoveAll(w.dir)
}
