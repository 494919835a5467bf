package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/test/internal/testhost"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onHost builds the helpers, and runs test on a host that has them.
func onHost(t *testing.T, test func(*testing.T, *host)) {
	t.Helper()
	const variable = "CFN_TEST_COMPARE_BIN"
	if !testhost.Inside() {
		testhost.Require(t)
		t.Setenv(variable, t.TempDir())
		build := exec.Command("go", "build", "-o", os.Getenv(variable), "../../cmd/cfn-init", "../../cmd/cfn-hup")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	testhost.Run(t, testhost.Options{Systemd: true, Shared: []string{os.Getenv(variable)}}, func(t *testing.T) {
		t.Setenv("PATH", os.Getenv(variable)+":"+testhost.Path)
		t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:9")
		h, err := newHost([]string{"beta", "bulk1"})
		check(t, err)
		test(t, h)
	})
}

func TestDryRunPredictsAndSecondRunChangesNothing(t *testing.T) {
	onHost(t, func(t *testing.T, h *host) {
		const cases = 100
		first, _ := strconv.ParseUint(os.Getenv("CFN_TEST_SEED"), 10, 64) // 0 will do
		applied := 0
		for seed := first; seed < first+cases; seed++ {
			c := newGenerator(seed, true, h.packages).initCase(seed)
			fault, succeeded := h.selfCheck(c)
			if fault != "" {
				c = shrink(c, func(less Case) bool {
					fault, _ := h.selfCheck(less)
					return fault != ""
				})
				fault, _ = h.selfCheck(c)
				t.Errorf("%s\n%s", c, fault)
			}
			if succeeded {
				applied++
			}
		}
		if applied < cases*3/4 {
			t.Errorf("only %d of %d cases could be applied, which shows too little", applied, cases)
		}
	})
}

// selfCheck returns what is wrong, and whether the case could be applied at all.
func (h *host) selfCheck(c Case) (fault string, succeeded bool) {
	defer h.begin(c)()
	before := h.snapshot(c)
	plan, _ := sh(c.command() + " --dry-run --json 2>/dev/null")
	if after := h.snapshot(c); !slices.Equal(before, after) {
		return fmt.Sprint("the dry run changed the host: ", missingFrom(before, after)), false
	}
	first := h.run(c, c.command())
	if first.Status != 0 {
		return "", false
	}
	if predicted, done := predictedSteps(plan), changedSteps(); !slices.Equal(predicted, done) {
		return fmt.Sprintf("the dry run predicted %q, and the run changed %q", predicted, done), true
	}
	second := h.run(c, c.command())
	isEvent := func(line string) bool { return strings.HasPrefix(line, "event ") }
	if added := slices.DeleteFunc(missingFrom(first.Host, second.Host), isEvent); len(added) > 0 || second.Status != 0 {
		return fmt.Sprintf("the second run exited with %d, and changed %q", second.Status, added), true
	}
	if again := changedSteps(); len(again) > 0 {
		return fmt.Sprintf("the second run says that it changed %q", again), true
	}
	return "", true
}

type step struct{ Config, Section, Name, Outcome string }

// names leaves out commands, whose tests a dry run doesn't run.
func names(steps []step) []string {
	var all []string
	for _, s := range steps {
		if s.Section == "packages" { // a record names the manager, and a dry run each package
			s.Name = ""
		}
		if s.Section != "" && s.Section != "commands" {
			all = append(all, s.Config+" "+s.Section+" "+s.Name)
		}
	}
	return slices.Compact(all)
}

func predictedSteps(plan string) []string {
	var printed struct{ Changes []step }
	if err := json.Unmarshal([]byte(plan), &printed); err != nil {
		return []string{err.Error()}
	}
	return names(printed.Changes)
}

func changedSteps() []string {
	var record struct{ Steps []step }
	data, _ := os.ReadFile("/var/lib/cfn-init/last-run.json")
	if err := json.Unmarshal(data, &record); err != nil {
		return []string{err.Error()}
	}
	return names(slices.DeleteFunc(record.Steps, func(s step) bool { return s.Outcome != "changed" }))
}

func TestJudge(t *testing.T) {
	left := func(host ...string) Outcome { return Outcome{Host: host} }
	failed := func(said string, host ...string) Outcome { return Outcome{Status: 1, Said: said, Host: host} }
	const (
		file    = `file "/srv/case/a" -rw-r--r-- 0:0 "one"`
		kept    = `file "/srv/case/a.bak" -rw-r--r-- 0:0 "old"`
		target  = `file "/srv/case/target" -rw-r--r-- 0:0 "target\n"`
		invalid = "it is not valid, so nothing was changed"
	)
	for name, c := range map[string]struct {
		ours, theirs Outcome
		fails        bool
	}{
		"the same":                     {left(file), left(file), false},
		"a closer backup":              {left(file, strings.ReplaceAll(kept, "r--", "---")), left(file, kept), false},
		"a lost backup":                {left(file), left(file, kept), true},
		"another mode":                 {left(strings.Replace(file, "rw-", "rwx", 1)), left(file), true},
		"only ours fails":              {failed(invalid, file), left(file), true},
		"a listed failure":             {left(file), failed("Is a directory: 'a.bak2'"), false},
		"a new failure":                {left(file), failed("Is a directory: 'a'", file), true},
		"a missing file, with no link": {left(file), failed("No such file or directory: 'a'"), true},
		"an overwrite, with no link":   {left(target), left(file), true},
		"both fail alike":              {failed("a", file), failed("b", file), false},
		"both fail, ours sooner":       {failed("a"), failed("b", file), true},
		"ours validates first":         {failed(invalid), failed("b", file), false},
	} {
		v := judge(Case{}, Result{Outcomes: []Outcome{c.ours}}, Result{Outcomes: []Outcome{c.theirs}})
		if (v.kind == unexplained) != c.fails {
			t.Errorf("%s: the verdict is %q", name, v.kind)
		}
	}
}

func TestShrinkKeepsOnlyWhatFails(t *testing.T) {
	c := Case{Setup: []string{"a", "needed", "b"}, Init: object{"x": object{"bad": "1", "y": "2"}, "z": "3"}}
	got := shrink(c, func(c Case) bool { return c.mentions("needed") && c.mentions("bad") })
	if want := `{"seed":0,"setup":["needed"],"init":{"x":{"bad":"1"}}}`; got.String() != want {
		t.Errorf("it shrank to %s, want %s", got, want)
	}
}
