package packagers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/aws/fetch"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/text/textfile"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

const (
	// otherInstallWait is long, as Windows Update and AWS's agents install things during a first boot.
	otherInstallWait = 20 * time.Minute
	msiLogLines      = 10
)

// installer is Windows Installer.
type installer struct {
	Host
	dir string
	// files holds, by each package's name, what Missing found to install.
	files map[string][]string
}

func newMSI(h Host) (Manager, error) { return &installer{Host: h, files: map[string][]string{}}, nil }

func (in *installer) Missing(ctx context.Context, packages []initconfig.Package) (_ []initconfig.Package, err error) {
	if in.dir, err = in.TempDir(); err != nil {
		return nil, err
	}
	for i, p := range packages {
		for j, location := range p.Versions {
			file, err := in.obtain(ctx, location.V, fmt.Sprintf("%d-%d.msi", i, j))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", p.Name, err)
			}
			installed, err := isProductInstalled(file)
			if err != nil {
				return nil, fmt.Errorf("%s: %s is not an msi package: %w", p.Name, weburl.Redact(location.V), err)
			}
			if !installed {
				in.files[p.Name] = append(in.files[p.Name], file)
			}
		}
	}
	return keep(packages, func(p initconfig.Package) bool { return len(in.files[p.Name]) > 0 }), nil
}

// obtain returns the local path of the package at location. A download is saved in in.dir, under name.
func (in *installer) obtain(ctx context.Context, location, name string) (string, error) {
	if !isDownload(location) {
		if _, err := os.Stat(location); err != nil {
			return "", err
		}
		return filepath.Abs(location) // msiexec takes neither forward slashes nor a leading dot
	}
	f, err := in.Fetch.Get(ctx, fetch.Request{URL: location})
	if err != nil {
		return "", err
	}
	path := filepath.Join(in.dir, name)
	return path, saveAs(f, path)
}

func (in *installer) Install(ctx context.Context, missing []initconfig.Package) error {
	for _, p := range missing {
		for _, file := range in.files[p.Name] {
			if err := in.install(ctx, p.Name, file); err != nil {
				return cannotInstall([]string{p.Name}, err)
			}
		}
	}
	return nil
}

func (in *installer) install(ctx context.Context, name, file string) error {
	log := filepath.Join(in.dir, "msiexec.log")
	msiexec := proc.Tool("msiexec", "/i", file, "/qn", "/liwe", log, "REBOOT=ReallySuppress", "ALLUSERS=1")
	for deadline := time.Now().Add(otherInstallWait); ; {
		err := in.Runner.Run(ctx, msiexec)
		switch status := windows.Errno(proc.Status(err)); {
		case status == windows.ERROR_SUCCESS_REBOOT_REQUIRED, status == windows.ERROR_SUCCESS_REBOOT_INITIATED:
			in.Log.Warnf("%s is installed, but needs a reboot to be complete", name)
			return nil
		case status != windows.ERROR_INSTALL_ALREADY_RUNNING || time.Now().After(deadline):
			return explainMSI(err, log)
		}
		in.Log.Info("Waiting for another installation to end")
		if err := retry.Sleep(ctx, 5*time.Second); err != nil {
			return err
		}
	}
}

// explainMSI adds the meaning of msiexec's exit status, and the end of its log, to err. msiexec itself prints nothing.
func explainMSI(err error, log string) error {
	failure, ok := errors.AsType[*proc.Error](err)
	if !ok || failure.Status <= 0 {
		return err
	}
	failure.Err = fmt.Errorf("exited with status %d: %w", failure.Status, windows.Errno(failure.Status))
	data, _ := os.ReadFile(log) // it may not have got that far
	text, _ := textfile.Decode(data)
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\r' || r == '\n' })
	failure.Output = append(failure.Output, lines[max(0, len(lines)-msiLogLines):]...)
	return failure
}
