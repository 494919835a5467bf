package packagers

import (
	"errors"

	"golang.org/x/sys/windows"
)

// isDiskFull reports whether err comes from a lack of space or of quota.
func isDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) ||
		errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}
