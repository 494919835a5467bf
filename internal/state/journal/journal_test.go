package journal_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/stored"
)

func storeWith(t *testing.T, log string) journal.Store {
	t.Helper()
	dir := t.TempDir()
	err := os.Mkdir(filepath.Join(dir, "run"), 0o700)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "run", "open.jsonl"), []byte(log), 0o600)); err != nil {
		t.Fatal(err)
	}
	return journal.Store{Dir: dir}
}

func open(t *testing.T, store journal.Store) *journal.Journal {
	t.Helper()
	j, err := store.List()[0].Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.Close)
	return j
}

func TestATornLastRecordIsIgnoredAndOverwritten(t *testing.T) {
	const whole = `{"version":1}` + "\n" + `{"lasting":"a"}` + "\n"
	added := journal.Record{Rename: &journal.Rename{From: "/not UTF-8 \xff\n\"", To: "/é"}}
	for _, torn := range []string{"", `{"lasting":"` + strings.Repeat("long", 100), "\x00\x00\x00\"}\n"} {
		store := storeWith(t, whole+torn)
		j := open(t, store)
		if err := j.Append(added); err != nil {
			t.Fatal(err)
		}
		j.Close()
		if diff := cmp.Diff([]journal.Record{{Lasting: "a"}, added}, open(t, store).Records); diff != "" {
			t.Errorf("after %q: %s", torn, diff)
		}
	}
}

func TestDamageAndNewerVersionsAreRefused(t *testing.T) {
	_, err := storeWith(t, "{\"version\":1}\n{\"las\n{}\n").List()[0].Open()
	if !errors.Is(err, stored.ErrDamaged) {
		t.Errorf("damage in the middle: %v", err)
	}
	_, err = storeWith(t, "{\"version\":3}\n").List()[0].Open()
	if _, newer := errors.AsType[stored.NewerError](err); !newer {
		t.Errorf("version 3: %v", err)
	}
}
