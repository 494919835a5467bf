// Package boottask has the system run `cfn-init --resume` at each boot, for as long as a run needs it.
package boottask

import (
	"os"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Command returns the task's command line, which names this very program.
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
