package proc

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"
)

func shell(script string) Command {
	return Command{Name: "the script", Args: []string{"sh", "-c", script}}
}

func TestAFailureKeepsItsStatusAndLastLines(t *testing.T) {
	err := (&Runner{Log: logrus.New()}).Run(t.Context(), shell("seq 100; echo last >&2; exit 7"))
	lines := Output(err)
	if Status(err) != 7 || len(lines) != tailLines || !slices.Equal(lines[tailLines-2:], []string{"100", "last"}) {
		t.Errorf("%v, with %q", err, lines)
	}
}

func TestCancellingEndsTheWholeGroup(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("time is up")
	runner := Runner{Log: logrus.New(), OnOutput: func() { cancel(cause) }}
	err := runner.Run(ctx, shell("sleep 600 & echo $!; wait"))
	if !errors.Is(err, cause) {
		t.Fatal(err)
	}
	var child int
	if err := json.Unmarshal([]byte(Output(err)[0]), &child); err != nil {
		t.Fatal(err)
	}
	if info, alive := Inspect(child); alive {
		t.Errorf("%s is still running", info)
	}
}

func TestCaptureHasALimit(t *testing.T) {
	for script, want := range map[string]error{"printf 1234": nil, "printf 12345": ErrTooLong} {
		output := &Capture{Limit: 4}
		c := shell(script)
		c.Stdout = output
		if err := (&Runner{Log: logrus.New()}).Run(t.Context(), c); err != nil {
			t.Fatal(err)
		}
		if _, err := output.Bytes(); !errors.Is(err, want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestAMissingProgramDoesNotShowItsArguments(t *testing.T) {
	_, err := lookPath("login --password hunter2", nil, "")
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestIdentity(t *testing.T) {
	stored, err := json.Marshal(Self())
	var self Identity
	if err := errors.Join(err, json.Unmarshal(stored, &self)); err != nil {
		t.Fatal(err)
	}
	if !self.Alive() || self.BootID == "" || self.StartTime == 0 {
		t.Errorf("this process is %s", stored)
	}
	for name, id := range map[string]Identity{
		"an earlier owner of the pid": {self.PID, self.StartTime - 1, self.BootID},
		"one of an earlier boot":      {self.PID, self.StartTime, "other"},
		"none":                        {},
	} {
		if id.Alive() {
			t.Errorf("%s is alive", name)
		}
	}
}

func TestDescendsFrom(t *testing.T) {
	if !DescendsFrom(os.Getpid()) || !DescendsFrom(os.Getppid()) || DescendsFrom(0) {
		t.Errorf("the lineage is %v", Lineage())
	}
}
