package report

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestQuickStepsAreSavedTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		saved := make(chan int, 100)
		r := NewRecorder(Start(), func(run *Run) { saved <- len(run.Steps) })
		for range 50 {
			r.Begin(StepID{"web", "files", "/a"})
			r.End(Changed)
		}
		time.Sleep(time.Second)
		r.Begin(StepID{"web", "commands", "migrate"})
		run := r.Finish(errors.New("no database"))
		if len(saved) != 3 || <-saved != 50 || <-saved != 51 {
			t.Error("want one save for the files, one before the command, and one at the end")
		}
		if got := run.Reason(); run.Status != Failed || got != "Configuration failed at: config web, command migrate." {
			t.Error(run.Status, got)
		}
	})
}

func TestParseRefusesOtherJSON(t *testing.T) {
	for _, text := range []string{`{}`, `[]`, `{"status": "fine"}`} {
		if _, err := Parse("f", []byte(text)); err == nil {
			t.Errorf("%s was taken for a record", text)
		}
	}
}
