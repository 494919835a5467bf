package undo_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/command"
	"example.com/cfn-bootstrap/internal/engine/undo"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// run simulates a run. It journals changes below dir, and runs its scripts there.
type run struct {
	t        *testing.T
	dir      string
	state    *state.Dir
	runner   *proc.Runner
	journal  *journal.Journal
	recorder *undo.Recorder
	batch    *atomicfile.Batch
}

func newRun(t *testing.T, setUp string) *run {
	t.Helper()
	log := logrus.New()
	log.SetOutput(io.Discard)
	r := &run{t: t, runner: &proc.Runner{Log: log}}
	var dirErr, stateErr, journalErr error
	r.dir, dirErr = filepath.EvalSymlinks(t.TempDir())
	r.state, stateErr = state.Open(paths.Var(t.TempDir()))
	r.journal, journalErr = r.state.Journals().Create(journal.Header{Rollback: true})
	r.check(errors.Join(dirErr, stateErr, journalErr))
	t.Cleanup(func() { r.journal.Close() })
	r.recorder = undo.NewRecorder(r.journal)
	r.batch = &atomicfile.Batch{Stage: r.state.Stage, OnIntents: r.recorder.Record}
	r.sh(setUp)
	return r
}

func (r *run) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *run) sh(script string) {
	r.t.Helper()
	r.check(r.runner.Run(r.t.Context(), proc.Command{Name: script, Script: "set -e\n" + script, Dir: r.dir}))
}

// write does what an entry under "files" does.
func (r *run) write(name, content string) {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	r.check(r.batch.MkdirAll(filepath.Dir(path)))
	move := atomicfile.Move{Temp: r.batch.TempName(filepath.Dir(path)), Path: path, KeepBackupAccess: true}
	if old, err := os.Lstat(path); err == nil {
		move.Replaces, move.Backup = old, path+".bak"
	}
	r.check(os.WriteFile(move.Temp, []byte(content), 0o600))
	r.batch.Add(move)
	r.check(r.batch.Commit(r.t.Context()))
}

// command journals and runs a script. An empty undoScript means that it has no undo.
func (r *run) command(script, undoScript string) {
	r.t.Helper()
	var c initconfig.Command
	c.Cwd.V = r.dir
	c.Undo = initconfig.Value[initconfig.Program]{V: initconfig.Program{Shell: undoScript}, Set: undoScript != ""}
	r.check(r.journal.Append(undo.OfCommand(report.StepID{Name: "the command"}, c, 0)))
	r.sh(script)
}

// rollBack reopens the journal first, so that the rollback has only what is on disk, as it would after a kill.
func (r *run) rollBack(dryRun bool) undo.Result {
	r.t.Helper()
	r.journal.Close()
	var err error
	r.journal, err = r.state.Journals().List()[0].Open()
	r.check(err)
	return undo.Rollback(r.t.Context(), undo.Options{
		Journal: r.journal, State: r.state, Runner: r.runner, DryRun: dryRun,
		Commands: command.Runner{Proc: r.runner, Accounts: account.NewDatabase(r.runner)},
	})
}

// tree describes what is below dir as "dir/", "link->target" and "file=content".
func tree(dir string) string {
	var found []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, path)
		target, linkErr := os.Readlink(path)
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			found = append(found, name+"/")
		case linkErr == nil:
			found = append(found, name+"->"+target)
		default:
			content, _ := os.ReadFile(path)
			found = append(found, name+"="+strings.TrimSpace(string(content)))
		}
		return err
	})
	return strings.Join(found, " ")
}

// kept describes what is kept, without the names that it has been given.
func (r *run) kept() string {
	return regexp.MustCompile(`\d{8}T\d{6}Z-[^/=]*?(=|/|->)`).ReplaceAllString(tree(string(r.state.Kept())), "*$1")
}

func TestOnlyTheRunsBytesAreDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		// The run writes "new" to f and d/g. Then it has a command, and after its last step something else happens.
		command, undo, afterwards string
		want, wantKept            string
		incomplete                bool
	}{
		"nothing else moves":           {want: "data=rows f=old"},
		"data is moved onto a file":    {command: "mv data d/g", want: "f=old", wantKept: "*=rows"},
		"an undo moves it back":        {command: "mv data d/g", undo: "mv d/g data", want: "data=rows f=old"},
		"a file is edited":             {command: "printf er >>f", want: "data=rows f=old", wantKept: "*=newer"},
		"a file is removed":            {command: "rm f d/g", want: "data=rows f=old"},
		"only its mode is changed":     {afterwards: "chmod 400 f d/g", want: "data=rows f=old"},
		"the new directory gets files": {afterwards: "mv data d", want: "d/ d/data=rows f=old"},
		"a directory replaces a file": {
			command: "rm f; mkdir f; mv data f", want: "f=old", wantKept: "*/ */data=rows",
		},
		"a link replaces the directory": {
			command: "mv d e; ln -s e d", want: "data=rows e/ e/g=new f=old", wantKept: "*->e",
		},
		"the old file grows":           {afterwards: "printf er >>f.bak", want: "data=rows f=older"},
		"the new file is copied to it": {command: "cp f f.bak", want: "data=rows f=old"},
		"data is copied to it":         {command: "cat data >f.bak; rm data", want: "f=old", wantKept: "*=rows"},
		"a file is edited afterwards": {
			afterwards: "printf er >>f", want: "data=rows f=newer", wantKept: "*=old", incomplete: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, "printf old >f; printf rows >data")
			r.write("f", "new")
			r.write("d/g", "new")
			r.command(c.command, c.undo)
			r.recorder.Checkpoint()
			r.sh(c.afterwards)

			before := tree(r.dir)
			if r.rollBack(true); tree(r.dir) != before || r.kept() != "" {
				t.Fatalf("a dry run has left %s, and kept %s", tree(r.dir), r.kept())
			}
			for range 2 { // a second try changes nothing more
				result := r.rollBack(false)
				incomplete := result.Outcome == report.Incomplete
				if tree(r.dir) != c.want || r.kept() != c.wantKept || incomplete != c.incomplete {
					t.Fatalf("the files are %q, and %q is kept; want %q and %q\n%s",
						tree(r.dir), r.kept(), c.want, c.wantKept, strings.Join(result.Lines(), "\n"))
				}
			}
		})
	}
}

func TestWhatASecondWriteReplacedIsKept(t *testing.T) {
	r := newRun(t, "printf rows >data")
	r.write("f", "seed")
	r.command("mv data f", "")
	r.write("f", "second seed")
	result := r.rollBack(false)
	if tree(r.dir) != "" || r.kept() != "*=rows" || !strings.Contains(result.Kept[0], r.state.Kept().List()[0]) {
		t.Errorf("the files are %q, and %q is kept: %s", tree(r.dir), r.kept(), result.Lines())
	}
}

func TestAProgramKeepsWritingToWhatIsKept(t *testing.T) {
	r := newRun(t, "")
	r.write("db", "seed")
	open, err := os.OpenFile(filepath.Join(r.dir, "db"), os.O_WRONLY|os.O_APPEND, 0)
	r.check(err)
	defer open.Close()
	_, err = open.WriteString(",before")
	r.rollBack(false)
	_, laterErr := open.WriteString(",after")
	r.check(errors.Join(err, laterErr))
	if r.kept() != "*=seed,before,after" {
		t.Errorf("%q is kept", r.kept())
	}
}

func TestTheRunsContentMustNotComeBack(t *testing.T) {
	r := newRun(t, "printf old >f")
	r.command("true", "printf new >new; mv new f")
	r.write("f", "new")
	result := r.rollBack(false)
	if result.Outcome != report.Incomplete || r.kept() != "*=old" {
		t.Errorf("%q is kept: %s", r.kept(), result.Lines())
	}
}

func TestALinkDoesNotSteerTheRollback(t *testing.T) {
	r := newRun(t, "mkdir d elsewhere; printf old >d/f; printf theirs >elsewhere/f")
	r.write("d/f", "new")
	r.sh("rm -r d; ln -s elsewhere d")
	result := r.rollBack(false)
	if tree(r.dir) != "d->elsewhere elsewhere/ elsewhere/f=theirs" || r.kept() != "*=old" || result.Succeeded() {
		t.Errorf("the files are %q, and %q is kept: %s", tree(r.dir), r.kept(), result.Lines())
	}
}

func TestContentThatCannotBeKeptIsNotRemovedForARename(t *testing.T) {
	r := newRun(t, "mkdir d; echo old >d/f")
	from := filepath.Join(r.dir, "d")
	r.check(r.recorder.Record([]atomicfile.Intent{{Op: atomicfile.Rename, Source: from, Path: from + ".bak"}}))
	r.command("mv d d.bak; echo rows >d", "")
	store := string(r.state.Kept())
	r.check(os.RemoveAll(store))
	r.check(os.WriteFile(store, nil, 0o600)) // so that nothing can be added to the store

	result := r.rollBack(false)
	if got, want := tree(r.dir), "d=rows d.bak/ d.bak/f=old"; got != want || result.Outcome != report.Incomplete {
		t.Errorf("got %q and the outcome %q, want %q and an incomplete rollback", got, result.Outcome, want)
	}
}
