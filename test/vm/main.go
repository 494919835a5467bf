// Command vm tests the helpers under a real kernel, in qemu: with cloud-init, a reboot, SELinux and power cuts.
// It needs root on Debian for amd64.
//
//	vm [-cuts N] DEB
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
)

func main() {
	log.SetFlags(0)
	cuts := flag.Int("cuts", 36, "how many power cuts")
	boot := flag.Bool("boot", true, "test the first boot and a reboot")
	flag.Parse()
	var err error
	if flag.Arg(0) == "stand-in" {
		err = serveStandIn()
	} else {
		err = run(flag.Arg(0), *boot, *cuts)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(deb string, boot bool, cuts int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("/var/tmp", "cfn-vm-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	build := exec.Command("test/vm/build-image", dir, deb, self)
	build.Stdout = os.Stdout
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building the image: %w", err)
	}
	if boot {
		if err := testBoot(dir); err != nil {
			return err
		}
	}
	return testPowerCuts(dir, cuts)
}

func testBoot(dir string) error {
	m, err := startMachine(dir, "test=boot security=selinux enforcing=1")
	if err != nil {
		return err
	}
	defer m.cutPower()
	lines, err := m.readUntil("DONE")
	var failed error
	for _, line := range lines {
		if strings.HasPrefix(line, "PASS ") {
			fmt.Println(line)
		} else if strings.HasPrefix(line, "FAIL ") {
			failed = errors.Join(failed, errors.New(line))
		}
	}
	if err := errors.Join(err, failed); err != nil {
		return fmt.Errorf("%s\n%w", strings.Join(lines, "\n"), err)
	}
	return nil
}
