package engine_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// relativePaths uses so few names that every kind of collision is likely. No path has "..", so none leaves the tree.
func relativePaths() *rapid.Generator[string] {
	name := rapid.SampledFrom([]string{"a", "b", "a.bak", "c\xff"})
	return rapid.Map(rapid.SliceOfN(name, 1, 3), func(names []string) string { return strings.Join(names, "/") })
}

func modes() *rapid.Generator[uint32] { return rapid.SampledFrom([]uint32{0o755, 0o750, 0o700}) }

func contents() *rapid.Generator[string] { return rapid.SampledFrom([]string{"one", "two", "three"}) }

// plantTree creates a random tree. It ignores errors, so an entry that collides with an earlier one is left out.
func plantTree(t *rapid.T, root string) {
	for range rapid.IntRange(0, 8).Draw(t, "entries") {
		path := filepath.Join(root, relativePaths().Draw(t, "path"))
		mode := fs.FileMode(modes().Draw(t, "mode"))
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		switch rapid.SampledFrom([]string{"file", "file", "dir", "link", "hard link"}).Draw(t, "kind") {
		case "file":
			_ = os.WriteFile(path, []byte(contents().Draw(t, "content")), mode)
		case "dir":
			_ = os.Mkdir(path, mode)
		case "link":
			_ = os.Symlink(relativePaths().Draw(t, "target"), path)
		default:
			_ = os.Link(filepath.Join(root, relativePaths().Draw(t, "target")), path)
		}
	}
}

func drawArchive(t *rapid.T, path string) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for range rapid.IntRange(1, 6).Draw(t, "members") {
		header := &tar.Header{Name: relativePaths().Draw(t, "member"), Mode: int64(modes().Draw(t, "mode"))}
		kinds := []byte{tar.TypeReg, tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink}
		header.Typeflag = rapid.SampledFrom(kinds).Draw(t, "type")
		var content string
		switch header.Typeflag {
		case tar.TypeReg:
			content = contents().Draw(t, "content")
			header.Size = int64(len(content))
		case tar.TypeSymlink, tar.TypeLink:
			header.Linkname = relativePaths().Draw(t, "target")
		}
		must(t, w.WriteHeader(header))
		fmt.Fprint(w, content)
	}
	must(t, w.Close())
	must(t, os.WriteFile(path, archive.Bytes(), 0o600))
}

func drawConfig(t *rapid.T, root, archive string) *initconfig.Config {
	c := &initconfig.Config{Entry: initconfig.Entry{Name: filepath.Base(archive)}}
	if rapid.Bool().Draw(t, "source") {
		drawArchive(t, archive)
		source := initconfig.Source{Location: initconfig.Value[string]{V: archive, Set: true}}
		source.Name = filepath.Join(root, rapid.SampledFrom([]string{"", "a", "b/a"}).Draw(t, "into"))
		c.Sources = append(c.Sources, source)
	}
	for _, name := range rapid.SliceOfNDistinct(relativePaths(), 0, 5, rapid.ID).Draw(t, "files") {
		f := initconfig.File{Link: rapid.IntRange(0, 3).Draw(t, "link") == 0}
		f.Name = filepath.Join(root, name)
		f.Content = initconfig.Value[string]{V: contents().Draw(t, "content"), Set: true}
		if f.Link {
			f.Content.V = relativePaths().Draw(t, "target")
		}
		if f.Link || rapid.Bool().Draw(t, "has mode") {
			f.Mode = initconfig.Value[uint32]{V: modes().Draw(t, "mode"), Set: true}
		}
		c.Files = append(c.Files, f)
	}
	return c
}

func fingerprints(t *rapid.T, root string) map[string]atomicfile.Fingerprint {
	found := map[string]atomicfile.Fingerprint{}
	must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			found[strings.TrimPrefix(path, root)], err = atomicfile.TakeFingerprint(path)
		}
		return err
	}))
	return found
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Many of these runs fail half way, which must make no difference.
func TestApplyThenUndoIsTheIdentity(t *testing.T) {
	changed := 0
	rapid.Check(t, func(r *rapid.T) {
		dir, err := os.MkdirTemp(t.TempDir(), "")
		must(r, err)
		root := filepath.Join(dir, "root")
		must(r, os.Mkdir(root, 0o755))
		plantTree(r, root)
		var configs []*initconfig.Config
		for i := range rapid.IntRange(1, 3).Draw(r, "configs") {
			configs = append(configs, drawConfig(r, root, filepath.Join(dir, fmt.Sprint(i, ".tar"))))
		}
		before := fingerprints(r, root)

		e := newEngine(t)
		defer e.State.Close()
		e.Journal, err = e.State.Journals().Create(journal.Header{Rollback: true})
		must(r, err)
		_, err = e.Run(t.Context(), engine.Job{Configs: configs})
		r.Log("the run's error:", err)
		if !cmp.Equal(before, fingerprints(r, root)) {
			changed++
		}
		e.Journal.Close()

		// The rollback has only what is on the disk, as it would after a kill.
		e.Journal, err = e.State.Journals().List()[0].Open()
		must(r, err)
		defer e.Journal.Close()
		result := e.Rollback(t.Context())
		if diff := cmp.Diff(before, fingerprints(r, root)); diff != "" || result.Outcome != report.RolledBack {
			lines := slices.Concat(result.Actions, result.Lines(), []string{diff})
			r.Fatal(strings.ReplaceAll(strings.Join(lines, "\n"), root, ""))
		}
	})
	if changed == 0 {
		t.Error("no run changed anything, so this proves nothing")
	}
}
