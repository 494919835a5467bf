package container

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// Cgroup is a cgroup's directories: one in each hierarchy that systemd uses.
type Cgroup []string

// CreateCgroup creates a top-level cgroup. The caller must remove the result, even if there is an error.
func CreateCgroup(name string) (Cgroup, error) {
	mounts := []string{"/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd"}
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.procs"); err == nil {
		mounts = []string{"/sys/fs/cgroup"}
	}
	var set Cgroup
	for _, mount := range mounts {
		path := filepath.Join(mount, name)
		if err := os.Mkdir(path, 0o755); err == nil {
			set = append(set, path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return set, err
		}
	}
	return set, nil
}

// Remove removes the cgroup and those below it. It waits a little for their processes to end.
func (s Cgroup) Remove() (err error) {
	for _, top := range s {
		var dirs []string
		_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
		for _, dir := range slices.Backward(dirs) {
			err = errors.Join(err, removeCgroupDir(dir))
		}
	}
	return err
}

func removeCgroupDir(dir string) (err error) {
	for range 250 {
		err = syscall.Rmdir(dir)
		if !errors.Is(err, syscall.EBUSY) {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return os.NewSyscallError("rmdir "+dir, err)
}
