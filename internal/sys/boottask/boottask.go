// Package boottask installs a task that runs `cfn-init --resume` at each boot, until the resumable run is over.
package boottask

import (
	"os"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Command returns the task's command line, which runs the current executable.
func Command() ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(proc.ProgramName(self), "cfn-init") {
		return []string{self, "--resume"}, nil
	}
	return []string{self, "init", "--resume"}, nil
}
