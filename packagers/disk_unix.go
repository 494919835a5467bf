//go:build unix

package packagers

import (
	"errors"
	"syscall"
)

// isDiskFull reports whether err comes from a lack of space or of quota.
func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
