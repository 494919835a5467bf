package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// With auto_da_alloc, ext4 would hide the bug of renaming a file that hasn't been flushed.
const cutArgs = "test=cut selinux=0 rootflags=noauto_da_alloc " +
	"systemd.mask=cloud-init.target systemd.mask=cfn-hup.service"

// testPowerCuts boots cuts+1 times, because each boot checks what the previous power cut left.
func testPowerCuts(dir string, cuts int) error {
	counts := map[string]int{}
	var ended bool
	for i := 0; cuts > 0 && i <= cuts; i++ {
		if ended {
			counts["ENDED"]++
		}
		var lines []string
		var err error
		lines, ended, err = cutOnce(dir, ended)
		said := strings.Join(lines, "; ")
		fmt.Printf("after %d cuts: %s\n", i, said)
		if err != nil {
			return err
		}
		if strings.Contains(said, "FAIL ") || i > 0 && !strings.Contains(said, "PASS recovered") {
			return errors.New("the host did not survive a power cut")
		}
		for _, line := range lines {
			counts[line]++
		}
	}
	fmt.Printf("PASS %d power cuts, %d of them as the run ended: the files were all old after %d, mixed after %d, "+
		"all new after %d; %d left a restart due, and %d temporary files past the next run\n",
		cuts, counts["ENDED"], counts["FOUND old"], counts["FOUND mixed"], counts["FOUND new"],
		counts["RESTART due"], counts["LITTER"])
	return nil
}

// cutOnce boots the guest and tells it whether its last run ended. It cuts the power after one of the next run's
// flushes, or as soon as that run ends. Only a flush changes the disk, and a cut at a random time would nearly always
// find the run waiting for systemd.
func cutOnce(dir string, lastEnded bool) (lines []string, ended bool, err error) {
	m, err := startMachine(dir, fmt.Sprintf("%s ended=%t", cutArgs, lastEnded))
	if err != nil {
		return nil, false, err
	}
	defer m.cutPower()
	lines, err = m.readUntil("BEGIN ")
	if err != nil {
		return lines, false, err
	}
	expected, err := strconv.ParseInt(strings.TrimPrefix(lines[len(lines)-1], "BEGIN "), 10, 64)
	if err != nil {
		return lines, false, err
	}
	last := 1 + rand.N(expected+expected/8)
	m.flushesLeft.Store(last)
	_, err = m.readUntil("ENDED")
	if err != nil && m.flushesLeft.Load() > 0 {
		return lines, false, err
	}
	return append(lines, fmt.Sprintf("cut at flush %d", last-max(0, m.flushesLeft.Load()))), err == nil, nil
}
