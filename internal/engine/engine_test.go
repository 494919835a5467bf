package engine_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/aws/fetch"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/logging"
	"example.com/cfn-bootstrap/internal/logging/progress"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

type result struct {
	changes []engine.Change
	steps   []string
	err     error
}

func newEngine(t *testing.T) *engine.Engine {
	t.Helper()
	log := logrus.New()
	log.SetOutput(io.Discard)
	vars := paths.Var(t.TempDir())
	vars.Prepare()
	stateDir, err := state.Open(vars)
	if err != nil {
		t.Fatal(err)
	}
	return &engine.Engine{
		Owner: engine.NoOwner{},
		Log:   log, State: stateDir, Fetch: &fetch.Client{Log: log}, Progress: progress.New(os.Stderr),
		Runner: &proc.Runner{Log: log, Transcript: logging.NewTranscript(io.Discard)},
		Report: report.NewRecorder(report.Start(), func(*report.Run) {}),
		WarnState: func(err error) {
			if err != nil {
				t.Error(err)
			}
		},
	}
}

// runConfig runs one config, in which DIR stands for dir.
func runConfig(t *testing.T, dir, config string, dryRun bool) result {
	t.Helper()
	text := "AWS::CloudFormation::Init: {config: " + strings.ReplaceAll(config, "DIR", dir) + "}"
	root, err := document.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	configs, problems := initconfig.Parse(root).Select("default")
	if initconfig.HasErrors(problems) {
		t.Fatal(problems)
	}
	e := newEngine(t)
	defer e.State.Close()
	e.DryRun = dryRun
	var r result
	outcome, err := e.Run(t.Context(), engine.Job{Configs: configs})
	r.changes, r.err = outcome.Changes, err
	for _, step := range e.Report.Finish(r.err).Steps {
		if step.Section != "" {
			r.steps = append(r.steps, filepath.Base(step.Name)+" "+string(step.Outcome))
		}
	}
	return r
}

func expectFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // then it shows as empty
		got = append(got, entry.Name()+"="+string(content))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the files are %q, want %q", got, want)
	}
}

func (r result) expectSteps(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(r.steps, want) {
		t.Errorf("the steps are %q, want %q; error: %v", r.steps, want, r.err)
	}
}

const copyFile = `{
  commands: {b: {command: cp DIR/2 DIR/3, test: test ! -e DIR/3}, a: {command: cp DIR/1 DIR/2}},
  files: {DIR/1: {content: text}}}`

func TestFilesComeFirstAndCommandsGoByName(t *testing.T) {
	dir := t.TempDir()
	runConfig(t, dir, copyFile, false).expectSteps(t, "1 changed", "a changed", "b changed")
	expectFiles(t, dir, "1=text", "2=text", "3=text")
	runConfig(t, dir, copyFile, false).expectSteps(t, "1 unchanged", "a changed", "b skipped")
}

func TestADryRunChangesNothing(t *testing.T) {
	dir := t.TempDir()
	r := runConfig(t, dir, copyFile, true)
	expectFiles(t, dir)
	if r.err != nil || len(r.changes) != 3 {
		t.Fatalf("%+v", r)
	}
	for _, change := range r.changes {
		if change.Drift != (change.Section == "files") {
			t.Errorf("the file, and only that, has drifted: %+v", change)
		}
	}
}

func TestAFailureEndsTheRunUnlessIgnored(t *testing.T) {
	dir := t.TempDir()
	r := runConfig(t, dir, `{files: {DIR/kept: {content: text}}, commands: {
	  a: {command: exit 1, ignoreErrors: true}, b: {command: exit 7}, c: {command: touch DIR/late}}}`, false)
	r.expectSteps(t, "kept changed", "a ignored", "b failed")
	expectFiles(t, dir, "kept=text")
	if r.err == nil || !strings.Contains(r.err.Error(), "test.yaml:2:") {
		t.Errorf("the error doesn't point at the command: %v", r.err)
	}
}

// abandoningOwner is an Owner that abandons the run once the file at path exists.
type abandoningOwner struct {
	engine.NoOwner
	path string
}

func (o abandoningOwner) Halted() error {
	if _, err := os.Stat(o.path); err == nil {
		return errors.New("given up")
	}
	return nil
}

func TestARunThatIsGivenUpPutsNoMoreFilesInPlace(t *testing.T) {
	dir := t.TempDir()
	config := &initconfig.Config{}
	for _, name := range []string{"1", "2"} {
		content := initconfig.Value[string]{V: "text", Set: true}
		file := initconfig.File{Entry: initconfig.Entry{Name: filepath.Join(dir, name)}, Content: content}
		config.Files = append(config.Files, file)
	}
	e := newEngine(t)
	defer e.State.Close()
	e.Owner = abandoningOwner{path: filepath.Join(dir, "1")}
	if _, err := e.Run(t.Context(), engine.Job{Configs: []*initconfig.Config{config}}); err == nil {
		t.Error("the run has succeeded")
	}
	expectFiles(t, dir, "1=text")
}
