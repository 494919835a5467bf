package main

import (
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

// bench runs workloads from inside a test host. Any error ends the program.
type bench struct{ *fakeaws.Server }

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func sh(script string) string {
	output, err := exec.Command("bash", "-ec", script).CombinedOutput()
	if err != nil {
		log.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func number(text string) float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	must(err)
	return n
}

// timing says how to measure one command.
type timing struct {
	before, command string
	// refusal is the message that the command must fail with. Empty means that it must succeed.
	refusal string
	// floor is a baseline: a command that does the same work with the underlying tool alone. Nil means no baseline.
	floor []string
}

func (t timing) once(args []string) time.Duration {
	sh(t.before)
	start := time.Now()
	output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	elapsed := time.Since(start)
	if (err != nil) != (t.refusal != "") || !strings.Contains(string(output), t.refusal) {
		log.Fatalf("%s: %v\n%.500s", args, err, output)
	}
	return elapsed
}

// measure takes the median of 5 to 31 runs, after one to warm up, and the peak memory of one more.
// The floor's runs alternate with the command's, so that both meet the same load.
func (t timing) measure() result {
	command := strings.Fields(t.command)
	var times, floorTimes []time.Duration
	round := func() {
		times = append(times, t.once(command))
		if t.floor != nil {
			floorTimes = append(floorTimes, t.once(t.floor))
		}
	}
	round()
	start := time.Now()
	for runs := 0; runs < 5 || runs < 31 && time.Since(start) < 3*time.Second; runs++ {
		round()
	}
	// Use time(1), because a direct child would inherit this process's peak memory.
	t.once(slices.Concat([]string{"/usr/bin/time", "--quiet", "-f", "%M", "-o", "peak"}, command))
	peak, err := os.ReadFile("peak")
	must(err)
	r := result{ms: medianMS(times[1:]), mib: number(string(peak)) / 1024}
	if t.floor != nil {
		r.floorMS = medianMS(floorTimes[1:])
	}
	return r
}

func medianMS(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// memory returns the field key of /proc/PID/status, in MiB.
func memory(pid int, key string) float64 {
	return number(sh("awk '/^"+key+":/ {print $2}' /proc/"+strconv.Itoa(pid)+"/status")) / 1024
}

func until(holds func() bool) {
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			log.Fatal("the workload has stopped making progress")
		}
	}
}
