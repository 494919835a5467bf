package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// CreateFlags are the flags that create a file for writing, and fail if it exists.
const CreateFlags = os.O_WRONLY | os.O_CREATE | os.O_EXCL | nonBlock

// OpenSame opens path for reading. It returns an error if path is no longer the file or directory that info describes.
func OpenSame(path string, info fs.FileInfo) (*os.File, error) {
	f, err := safepath.OpenFile(path, os.O_RDONLY|noFollow|nonBlock, 0)
	if err != nil {
		return nil, err
	}
	now, err := f.Stat()
	if err != nil || !os.SameFile(info, now) {
		_ = f.Close()
		return nil, errors.New(path + " was replaced while it was being worked on")
	}
	return f, nil
}

// overwrite copies temp's content and attributes into path in place, and removes temp. It is for a mount point, which a
// rename can't replace.
func overwrite(path, temp string) error {
	in, err := safepath.OpenFile(temp, os.O_RDONLY|noFollow, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := safepath.OpenFile(path, os.O_WRONLY|noFollow, 0)
	if err != nil {
		return err
	}
	defer out.Close()
	staged, err := in.Stat()
	if err != nil {
		return err
	}
	old, err := out.Stat()
	if err != nil {
		return err
	}
	// Reserve the space first, so that a full disk fails before the old content is touched.
	if err := reserve(out, staged.Size()); err != nil {
		return err
	}
	if err := AttributesOf(staged).replace(out, AttributesOf(old)); err != nil {
		return err
	}
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	return errors.Join(out.Truncate(staged.Size()), syncFile(out), os.Remove(temp))
}
