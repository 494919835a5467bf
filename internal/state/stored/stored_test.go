package stored

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

type pet struct {
	Name string `json:"name,omitempty"`
}

func newTable(t *testing.T) Table[pet] {
	t.Helper()
	return NewTable[pet](Store{Dir: t.TempDir(), Stage: atomicfile.NewStage("")}, "pets", 3)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARecordIsStoredWithItsVersion(t *testing.T) {
	file := newTable(t).At("a/b", "c")
	if _, err := file.Load(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before the first write: %v", err)
	}
	for record, want := range map[pet]string{{"<Rex>"}: `{"version":3,"name":"<Rex>"}`, {}: `{"version":3}`} {
		check(t, file.Save(record))
		data, _ := os.ReadFile(file.Path())
		if got, err := file.Load(); got != record || err != nil || string(data) != want+"\n" {
			t.Errorf("%v is stored as %s, and loads as %v, %v", record, data, got, err)
		}
	}
}

func TestANewerRecordIsLeftAlone(t *testing.T) {
	const newer = `{"name": [], "version": 4}`
	table := newTable(t)
	file, other := table.At("newer"), table.At("other")
	check(t, other.Save(pet{"Rex"}))
	check(t, os.WriteFile(file.Path(), []byte(newer), 0o600))

	_, loadErr := file.LoadOrZero()
	readable, allErr := table.All()
	for i, err := range []error{
		loadErr, allErr, file.Save(pet{}), file.SaveUnsynced(pet{}), file.Remove(),
		file.MoveTo(other), other.MoveTo(file),
	} {
		if !errors.Is(err, NewerError{file.Path(), 4, 3}) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if data, _ := os.ReadFile(file.Path()); string(data) != newer || !slices.Equal(readable, []pet{{"Rex"}}) {
		t.Errorf("the file is now %s, and the table has %v", data, readable)
	}
}

func TestADamagedRecordIsReportedAndMayBeReplaced(t *testing.T) {
	file := newTable(t).At("key")
	check(t, file.Save(pet{}))
	check(t, os.WriteFile(file.Path(), []byte(`{"version":3,"name":"Re`), 0o600))
	if _, err := file.LoadOrZero(); !errors.Is(err, ErrDamaged) {
		t.Errorf("loading it: %v", err)
	}
	check(t, file.Save(pet{}))
}
