package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"pgregory.net/rapid"

	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// tarOf takes members as "dir/", "file=content", "link->target" and "hard=>source".
func tarOf(members ...string) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, m := range members {
		h := &tar.Header{Name: m, Typeflag: tar.TypeDir, Mode: 0o755, Uid: os.Geteuid(), Gid: os.Getegid()}
		var body string
		if name, target, ok := strings.Cut(m, "->"); ok {
			h.Name, h.Typeflag, h.Linkname = name, tar.TypeSymlink, target
		} else if name, source, ok := strings.Cut(m, "=>"); ok {
			h.Name, h.Typeflag, h.Linkname = name, tar.TypeLink, source
		} else if name, content, ok := strings.Cut(m, "="); ok {
			h.Name, h.Typeflag, h.Size = name, tar.TypeReg, int64(len(content))
			body = content
		}
		if w.WriteHeader(h) == nil { // the fuzzer tries names that tar can't hold
			_, _ = io.WriteString(w, body)
		}
	}
	_ = w.Close()
	return b.Bytes()
}

// list describes a tree in tarOf's notation.
func list(dir string) string {
	var found []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, path)
		if err != nil || name == "." {
			return err
		}
		if target, err := os.Readlink(path); err == nil {
			found = append(found, name+"->"+target)
		} else if entry.IsDir() {
			found = append(found, name+"/")
		} else {
			content, _ := os.ReadFile(path)
			found = append(found, name+"="+string(content))
		}
		return nil
	})
	return strings.Join(found, " ")
}

type inMemory struct {
	*bytes.Reader
	fs.FileInfo
}

func (m inMemory) Stat() (fs.FileInfo, error) { return m, nil }
func (m inMemory) Size() int64                { return m.Reader.Size() }
func (inMemory) Mode() fs.FileMode            { return 0 }

// unpack returns how many members differed. It doesn't clean up the stage, so that leftover temporary files show.
func unpack(data []byte, o Options, dry bool) (int, error) {
	p, err := unpackPlan(data, o, dry)
	if p == nil {
		return 0, err
	}
	return p.Changed, err
}

func unpackPlan(data []byte, o Options, dry bool) (*Plan, error) {
	log := logrus.New()
	log.SetOutput(io.Discard)
	o.Log = log
	o.Accounts = account.NewDatabase(&proc.Runner{Log: log})
	if !dry {
		o.Batch = &atomicfile.Batch{Stage: atomicfile.NewStage("")}
	}
	p, err := Prepare(context.Background(), inMemory{Reader: bytes.NewReader(data)}, o)
	if err != nil || dry {
		return p, err
	}
	return p, p.Commit(context.Background())
}

func TestUnpack(t *testing.T) {
	for _, c := range []struct{ name, before, members, want string }{
		{"adds and replaces", "a=old keep=1 d/", "a=new d/e/f=1 l->a h=>a", "a=new d/ d/e/ d/e/f=1 h=new keep=1 l->a"},
		{"the later member wins", "a=2", "a=1 a=2 d/b=1 d/b=2 l->x l->y", "a=2 d/ d/b=2 l->y"},
		{
			"the host's links are followed", "real/f=old d->real f->real/f gone->made", "d/ d/g=1 f=new gone=1",
			"d->real f->real/f gone->made made=1 real/ real/f=new real/g=1",
		},
		{"a link to a later member is replaced", "a=1 l->a", "l=2 a=1", "a=1 l=2"},
		{"a link to an earlier member is replaced", "a=1 l->a m->a", "a=3 l=2 m=1", "a=3 l=2 m=1"},
		{"two members that a link makes one", "d/ l->d", "d/x=1 l/x=2", "the same file as the member"},
		{"a hard link replaces a link to a member", "a=1 l->a", "a=1 b=2 l=>b", "a=1 b=2 l=2"},
		{"a hard link replaces a link to a later member", "a=1 l->a", "b=2 l=>b a=3", "a=3 b=2 l=2"},
		{"a file and the link to it change places", "a=1 l->a", "l=2 a->l", "a->l l=2"},
		{"a file and a hard link that a link makes one", "d/ l->d", "a=2 d/x=1 l/x=>a", "the same file as the member"},
		{"a file and a link that a link makes one", "d/ l->d", "d/x=1 l/x->y", "the same file as the member"},
		{"two links that are the same", "d/ l->d", "d/x->y l/x->y", "d/ d/x->y l->d"},
		{"a hard link to itself by another way", "d/ l->d", "d/x=1 l/x=>d/x", "d/ d/x=1 l->d"},
		{"the link to a file and the file change places", "a=1 l->a", "a->l l=2", "a->l l=2"},
		{"two that are the same", "d/ l->d", "d/x=1 l/x=1", "d/ d/x=1 l->d"},
		{"a link replaces a link", "l->a a=1", "l->b", "a=1 l->b"},
		{"a directory stays", "d/f=1", "d->elsewhere", "d/ d/f=1"},
		{"outside", "a=old", "a=new ../x=1", "lies outside"},
		{"absolute", "", "/etc/x=1", "lies outside"},
		{"a hard link outside", "", "h=>../../etc/passwd", "lies outside"},
		{"through its own link", "", "l->.. l/x=1", "a link from the same archive"},
		{"through its own link, which is there already", "l->d d/", "l->d l/x=1", "a link from the same archive"},
		{"through the host's link and then its own", "f->l/f", "l->.. f=1", "a link from the same archive"},
		{"over its own link", "", "l->../x l=1", "a link from the same archive"},
		{"through a hard link to its own link", "", "l->.. h=>l h/x=1", "a link from the same archive"},
		{"a circle", "a->b b->a", "a/x=1", "circle"},
		{"a file for a directory", "d/f=1", "new/x=1 d=1", "is a directory"},
		{"a directory for a file", "f=1", "f/x=1", "is a file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := Options{Dir: t.TempDir()}
			if _, err := unpack(tarOf(strings.Fields(c.before)...), o, false); err != nil {
				t.Fatal(err)
			}
			before := list(o.Dir)
			data := tarOf(strings.Fields(c.members)...)
			_, _ = unpack(data, o, true)
			if list(o.Dir) != before {
				t.Errorf("a dry run left %s", list(o.Dir))
			}
			if _, err := unpack(data, o, false); err == nil && list(o.Dir) != c.want {
				t.Errorf("got %s, want %s", list(o.Dir), c.want)
			} else if err != nil && (!strings.Contains(err.Error(), c.want) || list(o.Dir) != before) {
				t.Errorf("got %v and %s; want %s and %s", err, list(o.Dir), c.want, before)
			}
		})
	}
}

func TestANewVersionReplacesWhatTheEarlierLeft(t *testing.T) {
	for _, c := range []struct{ name, host, first, second, want string }{
		{"a link by a file", "out=host", "l->out", "l=2", "l=2 out=host"},
		{"a dangling link by a file", "", "l->nowhere", "l=2", "l=2"},
		{"a link by a hard link", "", "a=1 l->a", "b=2 l=>b", "a=1 b=2 l=2"},
		{"a link by a directory", "", "d/x=1 l->d", "d/x=1 l/ l/x=2", "d/ d/x=1 l/ l/x=2"},
		{"a link by a parent", "", "d/x=1 l->d", "l/x=2", "d/ d/x=1 l/ l/x=2"},
		{"a directory by a link", "", "d/x=1", "e/ d->e", "d->e d.bak/ d.bak/x=1 e/"},
		{"a directory by a file", "d.bak=host", "d/x=1", "d=2", "d=2 d.bak=host d.bak2/ d.bak2/x=1"},
		{"a file by a directory", "", "f=1", "f/x=2", "f/ f/x=2 f.bak=1"},
		{"a link that it had found there", "d/ l->d", "l->d", "l/x=2", "d/ l/ l/x=2"},
		{"but not the host's link", "d/ l->d", "f=1", "l/x=2", "d/ d/x=2 f=1 l->d"},
		{"nor the host's directory", "d/", "d/ d/x=1", "d->e", "d/ d/x=1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := Options{Dir: t.TempDir()}
			_, hostErr := unpack(tarOf(strings.Fields(c.host)...), o, false)
			first, err := unpackPlan(tarOf(strings.Fields(c.first)...), o, false)
			if err := errors.Join(hostErr, err); err != nil {
				t.Fatal(err)
			}
			o.Earlier = first.Members()
			data := tarOf(strings.Fields(c.second)...)
			predicted, dryErr := unpack(data, o, true)
			second, err := unpackPlan(data, o, false)
			if err != nil || dryErr != nil || list(o.Dir) != c.want || predicted != second.Changed {
				t.Fatalf("got %s, %v; want %s; a dry run found %d changes, %v",
					list(o.Dir), err, c.want, predicted, dryErr)
			}
			o.Earlier = second.Members()
			if again, err := unpack(data, o, false); again != 0 || err != nil {
				t.Errorf("a second run has %d changes, %v", again, err)
			}
		})
	}
}

func TestAttributeChangesLeaveOtherHardLinksAlone(t *testing.T) {
	for name, c := range map[string]struct {
		mode    fs.FileMode
		changed int
	}{"mode and time": {0o600, 1}, "time alone": {0o755, 0}} {
		t.Run(name, func(t *testing.T) {
			o := Options{Dir: t.TempDir()}
			t.Chdir(o.Dir)
			if _, err := unpack(tarOf("f=1", "h=>f", "other=>f"), o, false); err != nil {
				t.Fatal(err)
			}
			hostTime := time.Unix(1e9, 0)
			if err := errors.Join(os.Chmod("f", c.mode), os.Chtimes("f", hostTime, hostTime)); err != nil {
				t.Fatal(err)
			}
			var first fs.FileInfo
			for _, want := range []int{c.changed, 0} {
				if changed, err := unpack(tarOf("f=1", "h=>f"), o, false); changed != want || err != nil {
					t.Fatalf("%d changed, want %d: %v", changed, want, err)
				}
				f, _ := os.Stat("f")
				h, _ := os.Stat("h")
				other, _ := os.Stat("other")
				first = cmp.Or(first, f)
				if f.Mode() != 0o755 || f.ModTime().Unix() != 0 || !os.SameFile(f, h) || !os.SameFile(f, first) {
					t.Errorf("f is %v, and h %v", f, h)
				}
				if other.Mode() != c.mode || !other.ModTime().Equal(hostTime) || list(".") != "f=1 h=1 other=1" {
					t.Errorf("the other name is %v, in %s", other, list("."))
				}
			}
		})
	}
}

func TestDropTop(t *testing.T) {
	for members, want := range map[string]string{
		"top/ top/d/f=1 top/h=>top/d/f": "d/ d/f=1 h=1",
		"a/f=1 b/f=1":                   "a/ a/f=1 b/ b/f=1",
		"f=1":                           "f=1",
	} {
		o := Options{Dir: t.TempDir(), DropTop: true}
		if _, err := unpack(tarOf(strings.Fields(members)...), o, false); err != nil || list(o.Dir) != want {
			t.Errorf("%s: got %s, %v", members, list(o.Dir), err)
		}
	}
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}

func zipOf(files map[string]string) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, _ := w.Create(name)
		_, _ = io.WriteString(f, files[name])
	}
	_ = w.Close()
	return b.Bytes()
}

func TestZipNames(t *testing.T) {
	o := Options{Dir: t.TempDir()}
	_, err := unpack(zipOf(map[string]string{"caf\x82\xff": "1", "ü": "2"}), o, false)
	if err != nil || list(o.Dir) != "café\u00a0=1 ü=2" {
		t.Errorf("%s, %v", list(o.Dir), err)
	}
}

// Whatever is in the directory, unpacking yields the archive's files.
// Unpacking it again, or a damaged copy of it, changes nothing.
func TestAnyFiles(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(root, "")
		defer os.RemoveAll(dir)
		o := Options{Dir: dir}
		content := rapid.Custom(func(t *rapid.T) string {
			size := rapid.SampledFrom([]int{0, 1, chunkSize - 1, 2 * chunkSize}).Draw(t, "size")
			return strings.Repeat("x", size) + rapid.StringMatching("[ab]{0,2}").Draw(t, "end")
		})
		for range 2 {
			files := rapid.MapOfN(rapid.StringMatching("([de]/){0,2}[fg]"), content, 1, 4).Draw(t, "files")
			data := zipOf(files)
			if rapid.Bool().Draw(t, "tar") {
				var members []string
				for _, name := range slices.Sorted(maps.Keys(files)) {
					members = append(members, name+"="+files[name])
				}
				data = gzipped(tarOf(members...))
			}
			before := list(dir)
			cut := rapid.IntRange(0, len(data)-1).Draw(t, "cut")
			if _, err := unpack(data[:cut], o, false); err == nil || list(dir) != before {
				t.Fatalf("a cut archive gave %v", err)
			}
			_, err := unpack(data, o, false)
			for name, want := range files {
				if got, _ := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != want {
					t.Fatalf("%s is wrong: %v", name, err)
				}
			}
			if changed, err := unpack(data, o, false); changed != 0 || err != nil {
				t.Fatalf("a second time changed %d: %v", changed, err)
			}
		}
	})
}

func TestTooManyMembers(t *testing.T) {
	thousand := tarOf(slices.Repeat([]string{"f="}, 1000)...)
	// A gzip file may be many in a row.
	data := bytes.Repeat(gzipped(thousand[:1000*blockSize]), maxMembers/1000+1)
	o := Options{Dir: t.TempDir()}
	_, err := unpack(data, o, false)
	if !strings.Contains(fmt.Sprint(err), "limit of 1,000,000 members") || list(o.Dir) != "" {
		t.Errorf("tar: %v, and %s", err, list(o.Dir))
	}
	end := "PK\x06\x06" + strings.Repeat("\x00", 28) + "\x41\x42\x0f\x00\x00\x00\x00\x00" +
		strings.Repeat("\x00", 16) + "PK\x06\x07" + strings.Repeat("\x00", 16) + "PK\x05\x06"
	if _, err := unpack([]byte(end), o, false); !strings.Contains(fmt.Sprint(err), "limit of 1,000,000 members") {
		t.Errorf("zip: %v", err)
	}
}

type countingFile struct {
	inMemory
	read atomic.Int64
}

func (f *countingFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.inMemory.ReadAt(p, offset)
	f.read.Add(int64(n))
	return n, err
}

func TestALargeArchiveIsReadOnce(t *testing.T) {
	data := tarOf(slices.Repeat([]string{"d/", "d/empty=", "d/f=" + strings.Repeat("x", 2000)}, 2000)...)
	f := &countingFile{inMemory: inMemory{Reader: bytes.NewReader(data)}}
	err := walk(f, func(member) error { return nil })
	if err != nil || f.read.Load() > int64(len(data)+blockSize) {
		t.Errorf("read %d bytes of %d: %v", f.read.Load(), len(data), err)
	}
}

// FuzzPaths checks that no list of members reaches outside the directory, and that a refused one changes nothing.
func FuzzPaths(f *testing.F) {
	for _, seed := range []string{
		"a/ a/b=1 l->.. h=>a/b", "l->../outside h=>l h=x", "./a/../b=1 ../dir2/x=1 /x=1", "a=1 a->b a/ .=1 .->x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, members string) {
		// Even a fault must stay within the temporary directory.
		if len(members) > 100 || strings.Count(members, "..") > 2 || strings.Contains(members, ">/") {
			return
		}
		top := t.TempDir()
		o := Options{Dir: filepath.Join(top, "1/2/dir")}
		if _, err := unpack(tarOf("1/2/dir/d/f=old", "1/2/outside=old"), Options{Dir: top}, false); err != nil {
			t.Fatal(err)
		}
		before := list(top)
		if _, err := unpack(tarOf(strings.Fields(members)...), o, false); err != nil && list(top) != before {
			t.Fatalf("%v, and yet it left %s", err, list(top))
		}
		if err := os.RemoveAll(o.Dir); err != nil || list(top) != "1/ 1/2/ 1/2/outside=old" {
			t.Fatalf("outside there is %s: %v", list(top), err)
		}
	})
}
