package safepath

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Resolve returns the absolute path, without links, of what path leads to.
func Resolve(path string) (string, error) {
	resolved, err := resolve(path)
	if err != nil {
		return "", err
	}
	_, err = os.Lstat(resolved)
	return resolved, err
}

// resolve is [Resolve] for a path whose last element need not exist.
func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + "/" + path
	}
	return new(resolver).walk("/", path)
}

// resolver counts the links that it has followed.
type resolver struct{ links int }

// walk resolves a path. A relative one starts at from, which has no links.
func (r *resolver) walk(from, path string) (string, error) {
	if filepath.IsAbs(path) {
		from = "/"
	}
	names := strings.Split(strings.TrimRight(path, "/"), "/")
	for i, name := range names {
		next := filepath.Join(from, name)
		link, err := readLink(next, openWithoutLinks)
		switch {
		case err == nil:
			if next, err = r.follow(link); err != nil {
				return "", err
			}
		case errors.Is(err, errNotLink), errors.Is(err, fs.ErrNotExist) && i == len(names)-1:
		default:
			return "", pathError("open", next, err)
		}
		from = next
	}
	return from, nil
}

func (r *resolver) follow(link Link) (string, error) {
	if r.links++; r.links > MaxLinks {
		return "", pathError("open", link.Path, unix.ELOOP)
	}
	target, err := r.walk(filepath.Dir(link.Path), link.Target)
	if errors.Is(err, ErrUntrusted) {
		return "", err
	}
	return target, cmp.Or(link.Check(target), err)
}

var errNotLink = errors.New("not a symbolic link")

// ReadLink returns the link at path.
func ReadLink(path string) (Link, error) {
	link, err := readLink(path, openLast)
	return link, pathError("readlink", path, err)
}

// readLink takes the owner and the target from one descriptor, so that both are of the same link.
func readLink(path string, open func(path string, flag int, perm uint32) (int, error)) (Link, error) {
	fd, err := open(path, unix.O_PATH, 0)
	if err != nil {
		return Link{}, err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFLNK {
		return Link{}, cmp.Or(err, errNotLink)
	}
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(fd, "", target)
	return Link{Path: path, Target: string(target[:max(n, 0)]), owner: int(stat.Uid)}, err
}

func isOwnedBy(path string, uid int) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && int(stat.Uid) == uid
}

// openLast opens the last element of path itself, following the trusted links among its parents.
func openLast(path string, flag int, perm uint32) (int, error) {
	fd, err := openWithoutLinks(path, flag, perm)
	if !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.ENOTDIR) {
		return fd, err
	}
	dir, name := split(path)
	if dir, err = resolve(dir); err != nil {
		return -1, err
	}
	return openWithoutLinks(dir+"/"+name, flag, perm)
}

// openWithoutLinks fails with ELOOP or ENOTDIR at any link. With O_PATH, a link at the path's end is opened itself.
func openWithoutLinks(path string, flag int, perm uint32) (fd int, err error) {
	flag |= unix.O_NOFOLLOW | unix.O_CLOEXEC
	how := unix.OpenHow{Flags: uint64(flag), Mode: uint64(perm), Resolve: unix.RESOLVE_NO_SYMLINKS}
	err = untilDone(func() error {
		fd, err = unix.Openat2(unix.AT_FDCWD, path, &how)
		if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // before Linux 5.6, or under a seccomp filter
			fd, err = openStepByStep(path, flag, perm)
		}
		return err
	})
	return fd, err
}

// openStepByStep opens each directory relative to the one before. flag must have O_NOFOLLOW.
func openStepByStep(path string, flag int, perm uint32) (int, error) {
	dir, name := split(path)
	if name == "" {
		return unix.Open(dir, flag, perm)
	}
	parent, err := openStepByStep(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	return unix.Openat(parent, name, flag, perm)
}

// split doesn't clean the directory, which is wrong when ".." follows a link. Only "/" and "." have no name.
func split(path string) (dir, name string) {
	trimmed := strings.TrimRight(path, "/")
	if trimmed == "" || trimmed == "." {
		return path, ""
	}
	dir, name = filepath.Split(trimmed)
	return cmp.Or(dir, "."), name
}

// untilDone repeats a call that a signal has interrupted, as one of Go's own can on a network file system.
func untilDone(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// pathError names the path in an error that doesn't name one yet.
func pathError(op, path string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); err == nil || named || errors.Is(err, ErrUntrusted) {
		return err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
