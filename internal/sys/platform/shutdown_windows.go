package platform

import (
	"context"
	"errors"

	"golang.org/x/sys/windows"

	"example.com/cfn-bootstrap/internal/sys/signals"
)

const smShuttingDown = 0x2000

// ShuttingDown reports whether this session has begun to end.
//
// It checks for a signal first, and only then asks user32.dll. Once that DLL is loaded, Windows no longer signals a
// shutdown, but just ends the process. That does no harm to a run whose progress is on disk.
func ShuttingDown(ctx context.Context) bool {
	if received, ok := errors.AsType[signals.ReceivedError](context.Cause(ctx)); ok {
		return received.Name == signals.Closing
	}
	metrics := windows.NewLazySystemDLL("user32.dll").NewProc("GetSystemMetrics")
	if err := metrics.Find(); err != nil {
		return false
	}
	ending, _, _ := metrics.Call(smShuttingDown)
	return uint32(ending) != 0
}
