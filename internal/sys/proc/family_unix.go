//go:build unix

package proc

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// BootTime returns when the host's first process started, or the zero time without /proc.
func BootTime() time.Time {
	first, err := procfs.NewProc(1)
	if err != nil {
		return time.Time{}
	}
	status, err := first.Stat()
	if err != nil {
		return time.Time{}
	}
	seconds, _ := status.StartTime() // it fails only without /proc
	return time.Unix(int64(seconds), 0)
}

// BootID returns a value that is new at each boot, or "" without /proc.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

func stat(pid int) (info Info, alive bool) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return info, false
	}
	s, err := process.Stat()
	info = Info{PID: pid, Parent: s.PPID, Group: s.PGRP, Name: s.Comm, started: s.Starttime, session: s.Session}
	return info, err == nil && s.State != "Z"
}

// allProcesses returns the live processes, or none without /proc.
func allProcesses() []Info {
	listed, _ := procfs.AllProcs()
	var all []Info
	for _, process := range listed {
		if info, alive := stat(process.PID); alive {
			all = append(all, info)
		}
	}
	return all
}

// pipeID returns the inode of a command's output pipe, or 0 if output is not a file.
func pipeID(output io.Writer) uint64 {
	var status syscall.Stat_t
	if f, ok := output.(*os.File); ok {
		if info, err := f.Stat(); err == nil {
			status = *info.Sys().(*syscall.Stat_t)
		}
	}
	return status.Ino
}

// hasPipe reports whether a process has the pipe with the given inode open.
func hasPipe(pid int, inode uint64) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	targets, _ := process.FileDescriptorTargets() // it may have ended
	return slices.Contains(targets, fmt.Sprintf("pipe:[%d]", inode))
}

// endProcess asks a process to end, or with force kills it.
func endProcess(pid int, force bool) {
	if force {
		_ = syscall.Kill(pid, syscall.SIGKILL)
		return
	}
	_ = syscall.Kill(pid, syscall.SIGTERM)
	_ = syscall.Kill(pid, syscall.SIGCONT) // a stopped process would not act on SIGTERM
}

// ProgramName returns the name of the program at path.
func ProgramName(path string) string { return filepath.Base(path) }
