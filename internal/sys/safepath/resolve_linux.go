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

// Resolve returns path as an absolute path with every link resolved. It returns an error if the path doesn't exist, and
// one that wraps [ErrUntrusted] if it leads through an untrusted link.
func Resolve(path string) (string, error) {
	resolved, err := resolve(path)
	if err != nil {
		return "", err
	}
	_, err = os.Lstat(resolved)
	return resolved, err
}

// resolve is like [Resolve], but the path's last element need not exist.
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

// resolver resolves one path. It counts the links that it follows, to detect loops.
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

// readLink reads a link's owner and target through one descriptor, so that the link can't be swapped in between.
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

// openLast opens path, following trusted links among its parents but no link at its end.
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
	err = retryOnEINTR(func() error {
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

// split splits path into a directory and a name. It doesn't clean the directory, which would be wrong where ".."
// follows a link. The name is empty only for "/" and ".".
func split(path string) (dir, name string) {
	trimmed := strings.TrimRight(path, "/")
	if trimmed == "" || trimmed == "." {
		return path, ""
	}
	dir, name = filepath.Split(trimmed)
	return cmp.Or(dir, "."), name
}

// retryOnEINTR retries call while it fails with EINTR. On a network file system, the Go runtime's own signals cause
// that.
func retryOnEINTR(call func() error) error {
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
