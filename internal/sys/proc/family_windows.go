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

// stat describes a live process. Windows has no process groups, so the parent's pid stands in for the group.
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
	_ = windows.GetProcessTimes(process, &created, &unused, &unused, &unused) // the handle allows this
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

// pipeID and hasPipe are stubs, because Windows doesn't say which processes have a pipe open.
func pipeID(io.Writer) uint64  { return 0 }
func hasPipe(int, uint64) bool { return false }

// endProcess kills a process. Windows has no way to ask one to exit.
func endProcess(pid int, _ bool) {
	if process, err := windows.OpenProcess(windows.PROCESS_TERMINATE, false, uint32(pid)); err == nil {
		defer windows.Close(process)
		_ = windows.TerminateProcess(process, stoppedStatus)
	}
}

func nameOf(process windows.Handle) string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(path))
	_ = windows.QueryFullProcessImageName(process, 0, &path[0], &size) // the name is optional
	return ProgramName(windows.UTF16ToString(path))
}

// ProgramName returns the name of the program at path, in lower case and without .exe.
func ProgramName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// timeOfDay is SYSTEM_TIMEOFDAY_INFORMATION. Setting the clock shifts bootTime and bootTimeBias by the same amount.
type timeOfDay struct {
	bootTime     windows.Filetime
	_            [3]int64
	bootTimeBias int64
	_            int64
}

func readTimeOfDay() (t timeOfDay) {
	_ = windows.NtQuerySystemInformation(windows.SystemTimeOfDayInformation,
		unsafe.Pointer(&t), uint32(unsafe.Sizeof(t)), nil) // this needs no privilege
	return t
}

// BootTime returns when the host booted.
func BootTime() time.Time {
	t := readTimeOfDay()
	return time.Unix(0, t.bootTime.Nanoseconds())
}

// BootID returns a value that is new at each boot: the boot time, unaffected by later changes to the clock.
func BootID() string {
	t := readTimeOfDay()
	return strconv.FormatInt(t.bootTime.Nanoseconds()/100-t.bootTimeBias, 10)
}
