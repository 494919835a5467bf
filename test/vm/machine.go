package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const bootLimit = 15 * time.Minute

// machine is qemu, with no network. Its disk is served by nbdkit, whose cache holds what the guest has not flushed.
type machine struct {
	disk, qemu *exec.Cmd
	console    *bufio.Scanner
	// flushesLeft is how many more flushes the disk gets before the power goes, if it is positive.
	flushesLeft atomic.Int64
}

func command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func startMachine(dir, kernelArgs string) (*machine, error) {
	ready := filepath.Join(dir, "nbdkit.pid")
	_ = os.Remove(ready)
	_ = os.Remove(filepath.Join(dir, "socket"))
	m := &machine{
		disk: command(dir, "nbdkit", "--foreground", "--log=null", "--unix=socket", "--pidfile="+ready,
			"--filter=log", "--filter=cache", "file", "disk",
			"logfile=/dev/stdout", "cache=writeback", "cache-min-block-size=4096"),
		qemu: command(dir, "qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nic", "none", "-nodefaults",
			"-display", "none", "-serial", "stdio", "-device", "virtio-rng", "-kernel", "kernel", "-initrd", "initrd",
			"-drive", "file=nbd+unix:///?socket=socket,format=raw,if=virtio,cache=writeback",
			"-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.show_status=0 "+kernelArgs),
	}
	requests, err := m.disk.StdoutPipe()
	if err := errors.Join(err, m.disk.Start()); err != nil {
		return nil, err
	}
	for range 100 {
		if _, err := os.Stat(ready); err != nil {
			time.Sleep(50 * time.Millisecond)
		}
	}
	console, err := m.qemu.StdoutPipe()
	m.console = bufio.NewScanner(console)
	if err := errors.Join(err, m.qemu.Start()); err != nil {
		kill(m.disk)
		return nil, err
	}
	go m.countFlushes(requests)
	return m, nil
}

func (m *machine) countFlushes(requests io.Reader) {
	for log := bufio.NewScanner(requests); log.Scan(); {
		if strings.Contains(log.Text(), "...Flush ") && m.flushesLeft.Add(-1) == 0 {
			_ = m.qemu.Process.Kill()
		}
	}
}

// readUntil returns the console's lines, up to the first that starts with prefix.
func (m *machine) readUntil(prefix string) (lines []string, err error) {
	timer := time.AfterFunc(bootLimit, func() { _ = m.qemu.Process.Kill() })
	defer timer.Stop()
	for m.console.Scan() {
		line := strings.TrimSpace(m.console.Text())
		lines = append(lines, line)
		if strings.HasPrefix(line, prefix) {
			return lines, nil
		}
	}
	return lines, fmt.Errorf("the guest never said %s", prefix)
}

func (m *machine) cutPower() {
	kill(m.qemu)
	kill(m.disk)
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // it may have ended
	_ = cmd.Wait()
}
