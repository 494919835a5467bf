package atomicfile

import (
	"errors"
	"io"
	"os"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// Anonymous creates a private temporary file with no name, so that nothing is left behind if the process is killed. It
// uses the first of dirs that works, trying those on disk before those in memory.
func Anonymous(dirs ...string) (*os.File, error) {
	err := errors.New("no temporary directory is available")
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

// Adopt makes the content of f, a file from [Anonymous], appear at the new path, and returns that file, open. It links
// f there if the system allows and mustCopy is false. Otherwise it copies f. It does not close f.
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
