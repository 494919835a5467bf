package atomicfile

import (
	"errors"
	"io"
	"os"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// Anonymous returns a private file that has no name, so that nothing is left if we are killed.
// It is in the first of dirs that takes one, preferring those on a disk to those in memory.
func Anonymous(dirs ...string) (*os.File, error) {
	err := errors.New("there is no directory for it")
	for _, inMemory := range []bool{false, true} {
		for _, dir := range dirs {
			if dir == "" || isInMemory(dir) != inMemory {
				continue
			}
			var f *os.File
			f, err = anonymousIn(dir)
			if err == nil {
				return f, nil
			}
		}
	}
	return nil, WrapPathError("a temporary file", err)
}

func anonymousIn(dir string) (*os.File, error) {
	if f, err := openUnnamed(dir); err == nil {
		return f, nil
	}
	f, err := os.CreateTemp(dir, ".cfn-*~")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(f.Name())
	return f, nil
}

// Adopt gives an anonymous file's content the new name path: without copying
// it, if the system allows and mustCopy is false. It returns the file at path.
func Adopt(f *os.File, path string, mustCopy bool) (*os.File, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !mustCopy {
		if err := safepath.GiveName(f, path); err == nil {
			return OpenSame(path, info)
		}
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	out, err := Create(path)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(out, f); err != nil {
		_ = out.Close()
		return nil, err
	}
	return out, nil
}
