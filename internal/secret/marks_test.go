package secret

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestMarksFindValuesWithoutHoldingThem(t *testing.T) {
	values := []Value{NewValue("first-value"), NewValue("two\nlines \"é\""), NewValue("abc")}
	marks, _ := Marks{}.With(values)
	if _, added := marks.With(values); added {
		t.Error("the same values were marked twice")
	}
	stored, err := json.Marshal(marks)
	if err != nil || strings.Contains(string(stored), "first") {
		t.Fatalf("stored as %s, %v", stored, err)
	}
	var loaded Marks
	if err := json.Unmarshal(stored, &loaded); err != nil {
		t.Fatal(err)
	}
	for data, want := range map[string][]string{
		"first-value":                           {"first-value"},
		"pw=first-value":                        {"first-value"},
		"first-value;x":                         {"first-value"},
		"first-valeu abc":                       nil,
		"":                                      nil,
		`{"k": "two\nlines \"\u00e9\""}` + "\n": {`two\nlines \"\u00e9\"`, "two\nlines \"é\""},
	} {
		var got []string
		for _, value := range loaded.Find([]byte(data)) {
			got = append(got, value.Reveal())
		}
		if !slices.Equal(got, want) {
			t.Errorf("in %q: got %q, want %q", data, got, want)
		}
	}
}

func TestTheOldestMarksGoFirst(t *testing.T) {
	var marks Marks
	for i := range maxMarks + 1 {
		marks, _ = marks.With([]Value{NewValue(fmt.Sprintf("<value %d>", i))})
	}
	oldest, next := marks.Find([]byte("<value 0>")), marks.Find([]byte("<value 1>"))
	if len(marks) != maxMarks || len(oldest) != 0 || len(next) != 1 {
		t.Errorf("%d marks, or the wrong ones", len(marks))
	}
}
