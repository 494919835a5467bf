package proc

import (
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// stat describes a live process. Windows has no process groups; that of a command's child is taken to be the command.
func stat(pid int) (info Info, alive bool) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return info, false
	}
	defer windows.Close(process)
	var basic windows.PROCESS_BASIC_INFORMATION
	err = windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation,
		unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil)
	if err != nil || basic.ExitStatus != windows.STATUS_PENDING {
		return info, false
	}
	var created, unused windows.Filetime
	_ = windows.GetProcessTimes(process, &created, &unused, &unused, &unused) // the handle has the right
	parent := int(basic.InheritedFromUniqueProcessId)
	started := uint64(created.Nanoseconds())
	return Info{PID: pid, Parent: parent, Group: parent, Name: nameOf(process), started: started}, true
}

// allProcesses returns the live processes that this user may look at.
func allProcesses() []Info {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil
	}
	defer windows.Close(snapshot)
	var all []Info
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if info, alive := stat(int(entry.ProcessID)); alive {
			all = append(all, info)
		}
	}
	return all
}

// pipeID and hasPipe find nothing, as Windows doesn't tell who has a pipe.
func pipeID(io.Writer) uint64  { return 0 }
func hasPipe(int, uint64) bool { return false }

// endProcess ends a process at once, as there is no asking it.
func endProcess(pid int, _ bool) {
	if process, err := windows.OpenProcess(windows.PROCESS_TERMINATE, false, uint32(pid)); err == nil {
		defer windows.Close(process)
		_ = windows.TerminateProcess(process, stoppedStatus)
	}
}

func nameOf(process windows.Handle) string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(path))
	_ = windows.QueryFullProcessImageName(process, 0, &path[0], &size) // the name is a nicety
	return ProgramName(windows.UTF16ToString(path))
}

// ProgramName returns what the program at path is called: in lower case, and without .exe.
func ProgramName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// timeOfDay is SYSTEM_TIMEOFDAY_INFORMATION. Setting the clock moves bootTime, and bootTimeBias by as much.
type timeOfDay struct {
	bootTime     windows.Filetime
	_            [3]int64
	bootTimeBias int64
	_            int64
}

func readTimeOfDay() (t timeOfDay) {
	_ = windows.NtQuerySystemInformation(windows.SystemTimeOfDayInformation,
		unsafe.Pointer(&t), uint32(unsafe.Sizeof(t)), nil) // it takes no privilege
	return t
}

// BootTime returns when the host booted.
func BootTime() time.Time {
	t := readTimeOfDay()
	return time.Unix(0, t.bootTime.Nanoseconds())
}

// BootID returns a value that is new at each boot: its time, by the clock as it was then.
func BootID() string {
	t := readTimeOfDay()
	return strconv.FormatInt(t.bootTime.Nanoseconds()/100-t.bootTimeBias, 10)
}
