package files

import (
	"archive/tar"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/archive"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// step is an entry of files, or, if source is set, an archive with that one member.
type step struct {
	source, link  bool
	name, content string
	mode          uint32
}

func (s step) file(dir string) initconfig.File {
	f := initconfig.File{Link: s.link}
	f.Name = filepath.Join(dir, s.name)
	f.Content.V = s.content
	f.Mode.V = s.mode
	f.Mode.Set = true
	return f
}

func (s step) archive(t *testing.T) *os.File {
	f, err := os.CreateTemp(t.TempDir(), "")
	must(t, err)
	t.Cleanup(func() { _ = f.Close() })
	w := tar.NewWriter(f)
	must(t, w.WriteHeader(&tar.Header{Name: s.name, Mode: int64(s.mode), Size: int64(len(s.content))}))
	_, err = w.Write([]byte(s.content))
	must(t, err)
	must(t, w.Close())
	return f
}

// run applies each step as a config of its own.
func run(t *testing.T, dir string, steps []step) {
	log := logrus.New()
	accounts := account.NewDatabase(&proc.Runner{Log: log})
	batch := &atomicfile.Batch{Stage: atomicfile.NewStage("")}
	w := NewWriter(accounts, batch, "", log)
	var all initconfig.Config
	for _, s := range steps {
		if !s.source {
			all.Files = append(all.Files, s.file(dir))
		}
	}
	w.Expect([]*initconfig.Config{&all})
	for _, s := range steps {
		if s.source {
			options := archive.Options{Dir: dir, Batch: batch, Accounts: accounts, Log: log}
			p, err := archive.Prepare(t.Context(), s.archive(t), options)
			must(t, err)
			must(t, p.Commit(t.Context()))
			continue
		}
		p, err := w.Plan(t.Context(), s.file(dir), nil)
		must(t, err)
		must(t, w.Apply(t.Context(), p))
		must(t, w.Commit(t.Context()))
	}
}

// list describes the regular files in dir.
func list(t *testing.T, dir string) (found []string) {
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		found = append(found, fmt.Sprintf("%s %o %s", strings.TrimPrefix(path, dir+"/"), info.Mode(), content))
		return err
	}))
	return found
}

func TestBackups(t *testing.T) {
	file := func(name, content string, mode uint32) step { return step{name: name, content: content, mode: mode} }
	member := func(name, content string) step { return step{source: true, name: name, content: content, mode: 0o644} }
	for _, c := range []struct {
		name, before string
		steps        []step
		want         []string
	}{
		{
			"a second write keeps the host's file", "",
			[]step{file("a", "one", 0o644), file("a", "two", 0o600)},
			[]string{"a 600 two", "a.bak 600 host"},
		},
		{
			"also by another path", "ln -s . here",
			[]step{file("a", "one", 0o644), file("here/a", "two", 0o644)},
			[]string{"a 644 two", "a.bak 644 host"},
		},
		{
			"other names keep their mode", "ln a b",
			[]step{file("a", "one", 0o600)},
			[]string{"a 600 one", "a.bak 600 host", "b 644 host"},
		},
		{
			"a later mode alone restricts it", "ln a b",
			[]step{file("a", "one", 0o644), file("a", "one", 0o640)},
			[]string{"a 640 one", "a.bak 640 host", "b 644 host"},
		},
		{
			"so does a link's mode", "",
			[]step{file("a", "one", 0o644), {link: true, name: "l", content: "a", mode: 0o600}},
			[]string{"a 600 one", "a.bak 600 host"},
		},
		{
			"a mode alone is not the run's one backup", "ln a b",
			[]step{file("a", "host", 0o640), file("a", "one", 0o640)},
			[]string{"a 640 one", "a.bak 640 host", "b 644 host"},
		},
		{
			"a new path has none", "rm a",
			[]step{file("d/a", "one", 0o644), file("d/a", "two", 0o644)},
			[]string{"d/a 644 two"},
		},
		{
			"nor has one that an archive made", "rm a",
			[]step{member("a", "one"), member("d/b", "one"), file("a", "two", 0o644), file("d/b", "two", 0o644)},
			[]string{"a 644 two", "d/b 644 two"},
		},
		{
			"an archive comes first", "ln -s . here",
			[]step{member("a", "one"), file("here/a", "two", 0o600)},
			[]string{"a 600 two", "a.bak 600 host"},
		},
		{
			"an archive comes between", "",
			[]step{file("a", "one", 0o644), member("a", "two"), file("a", "three", 0o644)},
			[]string{"a 644 three", "a.bak 644 host"},
		},
		{"an archive alone makes none", "", []step{member("a", "one")}, []string{"a 644 one"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			setUp := exec.Command("sh", "-ec", "printf host >a; chmod 644 a; "+c.before)
			setUp.Dir = dir
			must(t, setUp.Run())
			run(t, dir, c.steps)
			if diff := cmp.Diff(c.want, list(t, dir)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestADirectorysBackupIsRestricted(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(dir+"/d", 0o755))
	run(t, dir, []step{{name: "d", content: "x", mode: 0o400}})
	if info, err := os.Stat(dir + "/d.bak"); err != nil || info.Mode() != fs.ModeDir|0o700 {
		t.Errorf("got %v, %v", info, err)
	}
}
