package safepath

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// inTree makes a temporary directory the working one, and has a script fill it.
func inTree(t *testing.T, script string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	if output, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return dir
}

func TestResolveAgreesWithTheStandardLibrary(t *testing.T) {
	dir := inTree(t, `mkdir -p a/b; touch a/b/f; ln -s a/b rel; ln -s "$PWD/a" abs; ln -s rel/../b/f chain
		ln -s nowhere dangling; ln -s loop loop`)
	for _, path := range []string{
		".", "a//b/", "rel", "rel/..", "rel/../b/f", "abs/b/f", "chain",
		"dangling", "dangling/x", "loop", "a/b/f/x", "x/y",
	} {
		want, wantErr := filepath.EvalSymlinks(dir + "/" + path)
		for _, spelling := range []string{path, dir + "/" + path} {
			got, err := Resolve(spelling)
			if (err == nil) != (wantErr == nil) || err == nil && got != want ||
				errors.Is(err, fs.ErrNotExist) != errors.Is(wantErr, fs.ErrNotExist) {
				t.Errorf("%s: got %q, %v; want %q, %v", spelling, got, err, want, wantErr)
			}
		}
	}
}

// Kernels before 5.6 lack openat2, and use openStepByStep.
func TestBothWaysToOpenRefuseEveryLink(t *testing.T) {
	dir := inTree(t, "mkdir -p a/b; touch a/b/f; ln -s a dir; ln -s f a/b/link")
	for name, open := range map[string]func(string, int, uint32) (int, error){
		"at once": openWithoutLinks, "step by step": openStepByStep,
	} {
		for path, opens := range map[string]bool{
			"a/b/f": true, dir + "/a/../a/b/f": true, "a/b/.": true, "/": true,
			"dir/b/f": false, "dir/.": false, "a/b/link": false, dir + "/dir/../a": false,
		} {
			fd, err := open(path, unix.O_RDONLY|unix.O_NOFOLLOW, 0)
			if err == nil {
				_ = unix.Close(fd)
			}
			refused := errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR)
			if opens && err != nil || !opens && !refused {
				t.Errorf("%s, %s: got %v", name, path, err)
			}
		}
	}
}

func TestALinkOfOurOwnIsFollowedAtThePathsEndToo(t *testing.T) {
	inTree(t, "ln -s target link")
	if _, err := OpenFile("link", os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o600); !errors.Is(err, unix.ELOOP) {
		t.Errorf("with O_NOFOLLOW: %v", err)
	}
	f, err := OpenFile("link", os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err := os.Lstat("target"); err != nil {
		t.Error(err)
	}
}

func TestAFileOfAnotherKindIsNotChanged(t *testing.T) {
	inTree(t, "touch file; chmod 600 file; ln -s file link")
	for _, path := range []string{"file", "link"} {
		if err := Chmod(path, fs.ModeNamedPipe, 0o666); err == nil {
			t.Errorf("%s was taken for a FIFO", path)
		}
	}
	if info, err := os.Stat("file"); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}
