package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// CreateFlags open a new file for writing.
const CreateFlags = os.O_WRONLY | os.O_CREATE | os.O_EXCL | nonBlock

// OpenSame opens the file or directory that info describes, and fails if path has come to name another.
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

// overwrite gives path the content and attributes of temp, in place, and removes temp.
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
	// A full disk must show before the old content is touched.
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
